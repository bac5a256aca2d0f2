#pragma once

#include "spec/type.h"

// The columns that the spec reserves.
namespace calve {

inline constexpr FieldId kFileColumnId = 2147483646;
inline constexpr FieldId kPositionColumnId = 2147483645;
inline constexpr FieldId kDeletedPathColumnId = 2147483546;
inline constexpr FieldId kDeletedPositionColumnId = 2147483545;
inline constexpr FieldId kRowIdColumnId = 2147483540;
inline constexpr FieldId kLastUpdatedColumnId = 2147483539;

inline Field FileColumn() {
  return {.id = kFileColumnId, .name = "_file", .type = Primitive(TypeId::kString), .required = true};
}
inline Field PositionColumn() {
  return {.id = kPositionColumnId, .name = "_pos", .type = Primitive(TypeId::kLong), .required = true};
}
inline Field RowIdColumn() { return {.id = kRowIdColumnId, .name = "_row_id", .type = Primitive(TypeId::kLong)}; }
inline Field LastUpdatedColumn() {
  return {.id = kLastUpdatedColumnId, .name = "_last_updated_sequence_number", .type = Primitive(TypeId::kLong)};
}

// The two columns of a position delete file.
inline std::vector<Field> PositionDeleteColumns() {
  return {{.id = kDeletedPathColumnId, .name = "file_path", .type = Primitive(TypeId::kString), .required = true},
          {.id = kDeletedPositionColumnId, .name = "pos", .type = Primitive(TypeId::kLong), .required = true}};
}

}  // namespace calve
