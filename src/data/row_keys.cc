#include "data/row_keys.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <cmath>
#include <cstring>
#include <limits>

#include "base/error.h"
#include "data/arrow_columns.h"

namespace calve {
namespace {

template <typename Number>
std::string_view BytesOfNumber(const Number& number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

// Calls visit(row, bytes) for each cell that is not null, with numbers in their widest type.
template <typename Visit>
void ForEachKeyCell(const arrow::Array& column, const Visit& visit) {
  const arrow::ArrayData& data = *column.data();
  const auto each = [&](const auto& visit_row) {
    const bool has_nulls = column.null_count() != 0;
    for (int64_t row = 0; row < data.length; ++row) {
      if (!has_nulls || column.IsValid(row)) visit_row(row);
    }
  };
  const auto real = [&](int64_t row, double number) {
    visit(row, BytesOfNumber(std::isnan(number) ? std::numeric_limits<double>::quiet_NaN() : number));
  };
  switch (column.type_id()) {
    case arrow::Type::NA:
      return;
    case arrow::Type::BOOL:
      return each(
          [&](int64_t row) { visit(row, BytesOfNumber(static_cast<const arrow::BooleanArray&>(column).Value(row))); });
    case arrow::Type::INT32:
    case arrow::Type::DATE32:
      return each([&](int64_t row) { visit(row, BytesOfNumber(int64_t{data.GetValues<int32_t>(1)[row]})); });
    case arrow::Type::FLOAT:
      return each([&](int64_t row) { real(row, data.GetValues<float>(1)[row]); });
    case arrow::Type::DOUBLE:
      return each([&](int64_t row) { real(row, data.GetValues<double>(1)[row]); });
    default:
      return each([&, cells = CellBytes(data)](int64_t row) { visit(row, cells[row]); });
  }
}

bool NeedsKeyLength(const arrow::Array& column) { return arrow::is_base_binary_like(column.type_id()); }

}  // namespace

// A cell is a zero byte if null. Otherwise it is a one, its length unless the type settles that, and its bytes.
RowKeys::RowKeys(const Schema& schema, const std::vector<FieldId>& key, const arrow::RecordBatch& rows)
    : ends_(rows.num_rows() + 1, key.size()) {
  arrow::ArrayVector columns;
  for (const FieldId id : key) {
    const std::optional<ColumnPath> path = FindColumnPath(schema, id);
    if (path) columns.push_back(ColumnAt(rows, *path));
    if (!path || arrow::is_nested(columns.back()->type_id())) {
      Fail(ErrorKind::kInvalid, "column {} cannot be part of a key: it is not a primitive outside lists and maps", id);
    }
    const size_t header = NeedsKeyLength(*columns.back()) ? sizeof(uint32_t) : 0;
    ForEachKeyCell(*columns.back(),
                   [&](int64_t row, std::string_view cell) { ends_[row + 1] += header + cell.size(); });
  }
  ends_[0] = 0;
  for (size_t row = 1; row < ends_.size(); ++row) ends_[row] += ends_[row - 1];
  bytes_.resize(ends_.back());

  std::vector<size_t> next = ends_;  // Not counting the first byte of each earlier cell.
  for (size_t earlier = 0; earlier < columns.size(); ++earlier) {
    const size_t header = NeedsKeyLength(*columns[earlier]) ? sizeof(uint32_t) : 0;
    ForEachKeyCell(*columns[earlier], [&](int64_t row, std::string_view cell) {
      char* out = bytes_.data() + next[row] + earlier;
      const auto length = static_cast<uint32_t>(cell.size());
      *out++ = 1;
      if (header != 0) std::memcpy(out, &length, sizeof length);
      std::ranges::copy(cell, out + header);
      next[row] += header + cell.size();
    });
  }
}

}  // namespace calve
