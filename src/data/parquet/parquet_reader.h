#pragma once

#include "data/file_reader.h"

namespace calve {

// Fails with kInvalid unless the bytes hold as many rows as `file` records.
std::unique_ptr<FileReader> OpenParquetReader(std::unique_ptr<InputFile> bytes, const DataFile& file,
                                              const ReadRequest& request);

}  // namespace calve
