#pragma once

#include <arrow/array/array_base.h>
#include <arrow/buffer_builder.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "data/arrow_columns.h"

// Cells of any type as bytes, for sorting. Equal cells have equal bytes: all NaNs are one, and a map's entries have no
// order. No cell's bytes start with another's, and integers, decimals and times keep their order.
namespace calve {

class CellEncoder {
 public:
  explicit CellEncoder(std::shared_ptr<arrow::Array> column);

  void Append(int64_t row, std::string& out) const;

 private:
  void AppendItems(int64_t row, std::string& out) const;

  std::shared_ptr<arrow::Array> column_;
  std::vector<CellEncoder> children_;
};

class CellDecoder {
 public:
  explicit CellDecoder(std::shared_ptr<arrow::DataType> type);

  // Takes one cell off the front of `bytes`.
  void Append(std::string_view& bytes);

  // The cells since the last call.
  ColumnData Finish();

 private:
  void AppendNull();
  void AppendValue(std::string_view& bytes);

  std::shared_ptr<arrow::DataType> type_;
  std::vector<std::unique_ptr<CellDecoder>> children_;
  arrow::TypedBufferBuilder<bool> valid_;
  arrow::TypedBufferBuilder<bool> bits_;
  arrow::BufferBuilder bytes_;
  std::vector<int32_t> offsets_ = {0};
};

}  // namespace calve
