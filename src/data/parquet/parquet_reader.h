#pragma once

#include "data/file_reader.h"

namespace calve {

// Fails with kInvalid unless the file holds `record_count` rows.
std::unique_ptr<FileReader> OpenParquetReader(std::unique_ptr<InputFile> file, int64_t record_count,
                                              const ReadRequest& request);

}  // namespace calve
