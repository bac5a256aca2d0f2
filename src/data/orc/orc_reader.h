#pragma once

#include "data/file_reader.h"
#include "data/stored_file.h"

namespace calve {

// Fails with kInvalid unless the file holds `record_count` rows.
std::unique_ptr<FileReader> OpenOrcReader(std::unique_ptr<InputFile> file, int64_t record_count,
                                          const ReadRequest& request);

StoredFile InspectOrc(std::unique_ptr<InputFile> file, TimeUnits units);

}  // namespace calve
