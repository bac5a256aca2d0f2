#pragma once

#include <orc/Type.hh>
#include <string>
#include <vector>

#include "data/stored_file.h"

namespace calve {

// With Iceberg's attributes. Struct fields of the unknown type are left out; in a list or map it is a kInvalid error.
std::unique_ptr<orc::Type> ToOrcSchema(const Schema& schema);

// A column of an ORC file. It must not outlive the file's type.
struct OrcColumn {
  std::string path;
  const orc::Type* type = nullptr;
  StoredField field;
  std::vector<OrcColumn> children;
};

// Whether to read the timestamps of a column to the nanosecond.
using NeedsNanos = std::function<bool(const orc::Type&)>;

// The file's columns as the children of one struct. A union is a kInvalid error that names the column.
OrcColumn DescribeOrcColumns(const orc::Type& root, const NeedsNanos& needs_nanos);

// The columns with no children, depth first, which is how a Projection numbers them.
std::vector<const OrcColumn*> LeavesOf(const OrcColumn& column);

bool IsDeclaredInNanos(const orc::Type& type);

}  // namespace calve
