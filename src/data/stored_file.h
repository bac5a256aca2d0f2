#pragma once

#include <arrow/type.h>

#include <optional>
#include <string>
#include <vector>

#include "spec/schema.h"

// What a file says of itself, in terms that all formats share.
namespace calve {

struct StoredFile {
  arrow::FieldVector fields;  // As a Projection takes them.
  int64_t rows = 0;
  std::vector<int64_t> split_offsets;
};

// What to make of times that a file could hold to the nanosecond.
enum class TimeUnits : uint8_t {
  kAsDeclared,
  kAsNeeded,  // Reads those columns, and gives microseconds where no value has more digits.
};

using StoredField = std::shared_ptr<arrow::Field>;

StoredField WithFieldId(const StoredField& field, std::optional<FieldId> id);

// Notes an Iceberg type that the Arrow type alone does not tell: uuid, variant, geometry.
StoredField WithMeaning(const StoredField& field, const Type& type);

// A Projection learns a struct's nulls from a leaf, so a struct with no fields gets a nameless one of the null type.
std::shared_ptr<arrow::DataType> StoredStruct(arrow::FieldVector fields);

// Completes a map whose two children, of these fields, are so far its keys and its values. A null key is a kInvalid
// error.
void SetMapEntries(arrow::ArrayData& map, const arrow::FieldVector& fields, std::string_view path);

// Optional columns in the types that hold the stored values exactly, with fresh ids from 1. Fails with kInvalid, naming
// the column, if there is no such type.
Schema SchemaOfStored(const arrow::FieldVector& fields);

// The dotted path of a field in `parent`, which is empty at the top level.
std::string ChildPath(std::string_view parent, std::string_view name);

// Each fails with kInvalid.
void CheckNesting(int depth);
void CheckRecordCount(int64_t rows, int64_t record_count);

}  // namespace calve
