#pragma once

#include <arrow/array/data.h>
#include <arrow/type.h>

#include <optional>
#include <string_view>
#include <vector>

#include "data/arrow_schema.h"

// Ways into Arrow's columns that the readers and writers share.
namespace calve {

inline constexpr std::string_view kFieldIdKey = "PARQUET:field_id";

using ColumnData = std::shared_ptr<arrow::ArrayData>;

// The bytes of each cell of a primitive column other than boolean and null. It must not outlive the column.
class CellBytes {
 public:
  explicit CellBytes(const arrow::ArrayData& column)
      : width_(column.type->byte_width()),
        offsets_(width_ < 0 ? column.GetValues<int32_t>(1) : nullptr),
        bytes_(width_ < 0 ? column.GetValues<char>(2, 0) : column.GetValues<char>(1, column.offset * width_)) {}

  std::string_view operator[](int64_t row) const {
    if (width_ >= 0) return {bytes_ + (row * width_), static_cast<size_t>(width_)};
    return {bytes_ + offsets_[row], static_cast<size_t>(offsets_[row + 1] - offsets_[row])};
  }

 private:
  int64_t width_;
  const int32_t* offsets_;
  const char* bytes_;
};

// Positions from a batch's column down through structs.
using ColumnPath = std::vector<int>;

// Nothing if the field is absent or lies in a list or map.
std::optional<ColumnPath> FindColumnPath(const Schema& schema, FieldId id);

// One cell for each row, null wherever a struct above it is.
std::shared_ptr<arrow::Array> ColumnAt(const arrow::RecordBatch& batch, const ColumnPath& path);

// The memory that holding the batch keeps in use.
int64_t MemoryOf(const arrow::RecordBatch& batch);

}  // namespace calve
