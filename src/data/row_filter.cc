#include "data/row_filter.h"

#include <arrow/array.h>
#include <arrow/compute/api_vector.h>
#include <arrow/datum.h>
#include <arrow/record_batch.h>
#include <arrow/util/bitmap_generate.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <unordered_map>
#include <utility>

#include "data/arrow_columns.h"
#include "data/arrow_status.h"

namespace calve {
namespace {

// SQL's order, in which NaN equals itself and is above every number.
struct CellLess {
  bool operator()(double a, double b) const { return a < b || (std::isnan(b) && !std::isnan(a)); }
  bool operator()(const auto& a, const auto& b) const { return a < b; }
};

struct CellEqual {
  bool operator()(double a, double b) const { return a == b || (std::isnan(a) && std::isnan(b)); }
  bool operator()(const auto& a, const auto& b) const { return a == b; }
};

// Sets the byte of each row by whether cell(row) passes the leaf, nulls aside. `Stored` is the Value that the type has.
template <typename Stored, typename CellAt>
void TestCells(const Expression& leaf, const CellAt& cell, std::span<uint8_t> out) {
  using Cell = decltype(cell(0));
  std::vector<Cell> values;
  values.reserve(leaf.values.size());
  for (const Value& value : leaf.values) values.emplace_back(std::get<Stored>(value));
  const Cell first = values.empty() ? Cell() : Cell(values.front());
  const auto fill = [&](bool wanted, const auto& test) {
    for (size_t row = 0; row < out.size(); ++row) out[row] = test(cell(row)) == wanted;
  };
  const Op op = leaf.op;
  if (op == Op::kLess || op == Op::kGreaterOrEqual) {
    fill(op == Op::kLess, [first](Cell x) { return CellLess()(x, first); });
  } else if (op == Op::kGreater || op == Op::kLessOrEqual) {
    fill(op == Op::kGreater, [first](Cell x) { return CellLess()(first, x); });
  } else if (op == Op::kEqual || op == Op::kNotEqual) {
    fill(op == Op::kEqual, [first](Cell x) { return CellEqual()(x, first); });
  } else if (op == Op::kIn || op == Op::kNotIn) {
    fill(op == Op::kIn, [&](Cell x) { return std::binary_search(values.begin(), values.end(), x, CellLess()); });
  } else if constexpr (std::is_same_v<Cell, double>) {
    fill(op == Op::kIsNaN, [](double x) { return std::isnan(x); });
  } else if constexpr (std::is_same_v<Cell, std::string_view>) {
    fill(op == Op::kStartsWith, [first](std::string_view x) { return x.starts_with(first); });
  }
}

template <typename Stored, typename Number>
void TestNumbers(const Expression& leaf, const arrow::ArrayData& column, std::span<uint8_t> out) {
  const auto cell = [bytes = column.GetValues<char>(1, column.offset * sizeof(Number))](size_t row) -> Stored {
    Number number;
    std::memcpy(&number, bytes + (row * sizeof number), sizeof number);  // Decimals need not be aligned.
    return number;
  };
  TestCells<Stored>(leaf, cell, out);
}

void TestValues(const Expression& leaf, const arrow::Array& column, std::span<uint8_t> out) {
  const arrow::ArrayData& data = *column.data();
  switch (column.type_id()) {
    case arrow::Type::NA:
      break;
    case arrow::Type::BOOL:
      TestCells<bool>(
          leaf, [&](int64_t row) -> int { return static_cast<const arrow::BooleanArray&>(column).Value(row) ? 1 : 0; },
          out);
      break;
    case arrow::Type::INT32:
    case arrow::Type::DATE32:
      TestNumbers<int64_t, int32_t>(leaf, data, out);
      break;
    case arrow::Type::INT64:
    case arrow::Type::TIME64:
    case arrow::Type::TIMESTAMP:
      TestNumbers<int64_t, int64_t>(leaf, data, out);
      break;
    case arrow::Type::FLOAT:
      TestNumbers<double, float>(leaf, data, out);
      break;
    case arrow::Type::DOUBLE:
      TestNumbers<double, double>(leaf, data, out);
      break;
    case arrow::Type::DECIMAL128:
      TestNumbers<Int128, Int128>(leaf, data, out);
      break;
    default:
      TestCells<std::string>(leaf, [cells = CellBytes(data)](int64_t row) { return cells[row]; }, out);
      break;
  }
}

class RowMatcher {
 public:
  RowMatcher(const Schema& schema, const arrow::RecordBatch& rows) : schema_(&schema), rows_(&rows) {}

  std::vector<uint8_t> Match(const Expression& filter) {
    const bool all = filter.op == Op::kTrue || filter.op == Op::kAnd || filter.op == Op::kNotNull;
    std::vector<uint8_t> matches(rows_->num_rows(), all ? 1 : 0);
    if (filter.op > Op::kOr) MatchLeaf(filter, matches);
    for (const Expression& operand : filter.operands) {
      const std::vector<uint8_t> more = Match(operand);
      if (all) {
        std::ranges::transform(matches, more, matches.begin(), std::bit_and<>());
      } else {
        std::ranges::transform(matches, more, matches.begin(), std::bit_or<>());
      }
    }
    return matches;
  }

 private:
  void MatchLeaf(const Expression& leaf, std::span<uint8_t> out) {
    std::shared_ptr<arrow::Array>& column = columns_[leaf.field_id];
    if (!column) {
      const std::optional<ColumnPath> path = FindColumnPath(*schema_, leaf.field_id);
      if (!path) Fail(ErrorKind::kInvalid, "the filter uses column {}, which the rows lack", leaf.field_id);
      column = ColumnAt(*rows_, *path);
    }
    if (leaf.op != Op::kIsNull && leaf.op != Op::kNotNull) TestValues(leaf, *column, out);
    if (column->null_count() == 0) return;
    const uint8_t if_null = leaf.op == Op::kIsNull ? 1 : 0;
    const uint8_t* valid = column->null_bitmap_data();  // The unknown type has none.
    for (size_t row = 0, bit = column->offset(); row < out.size(); ++row, ++bit) {
      out[row] = valid != nullptr && arrow::bit_util::GetBit(valid, bit) ? out[row] : if_null;
    }
  }

  const Schema* schema_;
  const arrow::RecordBatch* rows_;
  std::unordered_map<FieldId, std::shared_ptr<arrow::Array>> columns_;
};

// Picks the same rows from each column of a batch. Arrow's filter would find them anew for every column.
class KeptRows {
 public:
  explicit KeptRows(std::span<const uint8_t> keep) : rows_(keep.size() + 1), edges_(keep.size() + 2) {
    size_t rows = 0;
    size_t edges = 0;
    uint8_t before = 0;
    for (uint32_t row = 0; row <= keep.size(); ++row) {
      const uint8_t kept = row < keep.size() ? keep[row] : 0;
      rows_[rows] = edges_[edges] = row;
      rows += kept;
      edges += kept ^ std::exchange(before, kept);
    }
    rows_.resize(rows);
    edges_.resize(edges);
  }

  ColumnData Of(const ColumnData& column) const {
    if (arrow::is_binary_like(column->type->id())) return OfBytes(*column);
    const arrow::UInt32Array rows(std::ssize(rows_), arrow::Buffer::Wrap(rows_));
    return Unwrap(arrow::compute::Take(arrow::Datum(column), rows, arrow::compute::TakeOptions::NoBoundsCheck()))
        .array();
  }

 private:
  // Copies each run of rows at once.
  ColumnData OfBytes(const arrow::ArrayData& column) const {
    const int64_t count = std::ssize(rows_);
    const auto* from = column.GetValues<int32_t>(1);
    const std::shared_ptr<arrow::Buffer> offsets = Unwrap(arrow::AllocateBuffer((count + 1) * int64_t{sizeof *from}));
    auto* to = offsets->mutable_data_as<int32_t>();
    int32_t size = *to++ = 0;
    for (const uint32_t row : rows_) *to++ = size += from[row + 1] - from[row];

    const std::shared_ptr<arrow::Buffer> bytes = Unwrap(arrow::AllocateBuffer(size));
    const auto* source = column.GetValues<uint8_t>(2, 0);
    uint8_t* out = bytes->mutable_data();
    for (size_t edge = 0; edge < edges_.size(); edge += 2) {
      out = std::copy(source + from[edges_[edge]], source + from[edges_[edge + 1]], out);
    }

    std::shared_ptr<arrow::Buffer> valid;
    if (column.GetNullCount() != 0) {
      valid = Unwrap(arrow::AllocateEmptyBitmap(count));
      auto is_valid = [bits = column.buffers[0]->data(), offset = column.offset, row = rows_.begin()] mutable {
        return arrow::bit_util::GetBit(bits, offset + *row++);
      };
      arrow::internal::GenerateBitsUnrolled(valid->mutable_data(), 0, count, is_valid);
    }
    return arrow::ArrayData::Make(column.type, count, {valid, offsets, bytes});
  }

  std::vector<uint32_t> rows_;
  std::vector<uint32_t> edges_;  // Where each run of kept rows begins, and where it ends.
};

}  // namespace

std::vector<uint8_t> MatchRows(const Expression& filter, const Schema& schema, const arrow::RecordBatch& rows) {
  return RowMatcher(schema, rows).Match(filter);
}

Batch KeepRows(const Batch& rows, std::span<const uint8_t> keep) {
  const int64_t count = std::ranges::count(keep, 1);
  if (count == rows->num_rows()) return rows;
  if (count == 0 || rows->num_columns() == 0) return rows->Slice(0, count);
  const KeptRows kept(keep);
  std::vector<ColumnData> columns;
  columns.reserve(rows->num_columns());
  for (const ColumnData& column : rows->column_data()) columns.push_back(kept.Of(column));
  return arrow::RecordBatch::Make(rows->schema(), count, std::move(columns));
}

}  // namespace calve
