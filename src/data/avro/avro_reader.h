#pragma once

#include "data/file_reader.h"
#include "data/stored_file.h"

namespace calve {

// Avro does not say how many rows a file has, so Next() fails with kInvalid once they prove not to be `record_count`.
std::unique_ptr<FileReader> OpenAvroReader(std::unique_ptr<InputFile> file, int64_t record_count,
                                           const ReadRequest& request);

// Reads the whole file to count its rows.
StoredFile InspectAvro(std::unique_ptr<InputFile> file);

}  // namespace calve
