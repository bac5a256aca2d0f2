#pragma once

#include <string>
#include <vector>

#include "avro/schema.h"
#include "data/stored_file.h"

namespace calve {

// A field, element, key or value of an Avro file. It must not outlive the file's schema.
struct AvroColumn {
  std::string path;
  const avro::Node* declared = nullptr;
  const avro::Node* value = nullptr;  // `declared`, or its one branch that is not null.
  StoredField field;
  std::vector<AvroColumn> children;  // A list has one and a map two.
};

// The fields of the file's record. Fails with kInvalid, naming the column, for a type that contains itself, a union of
// several types other than null, and a decimal that Iceberg cannot hold.
std::vector<AvroColumn> DescribeAvroColumns(const avro::Schema& schema);

arrow::FieldVector FieldsOfAvroColumns(const std::vector<AvroColumn>& columns);

}  // namespace calve
