#pragma once

#include <memory>
#include <string>

#include "data/file_reader.h"
#include "spec/properties.h"

// Parquet, ORC and Avro files that no table lists yet. Every error names the file.
namespace calve {

struct ExistingFile {
  DataFile file;  // Its location, format, size and row count: enough for OpenFileReader().

  // Its columns by name, in the Iceberg types that hold them exactly, with fresh ids from 1.
  Schema schema;
};

// Tells the format from the first bytes.
ExistingFile InspectFile(Storage& storage, const std::string& location);

// The file as an entry of a table with this schema, with split offsets and metrics but no partition. Its columns are
// found by their ids or else through `mapping`; one whose type cannot be read as the table's is a kInvalid error.
// So, given a mapping, is one that it lacks or knows by another id.
DataFile DescribeFile(Storage& storage, const std::string& location, const Schema& schema, const Properties& properties,
                      const std::shared_ptr<const NameMapping>& mapping);

}  // namespace calve
