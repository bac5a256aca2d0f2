#include "data/fact_collector.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <cmath>
#include <cstring>

namespace calve {
namespace {

template <typename Cell>
bool CellIsBefore(Cell a, Cell b) {
  if constexpr (std::is_floating_point_v<Cell>) {
    if (a == b) return std::signbit(a) && !std::signbit(b);
  }
  return a < b;
}

template <typename CellAt>
void WidenBounds(const arrow::Array& column, const CellAt& cell_at, ColumnFacts& facts) {
  using Cell = decltype(cell_at(0));
  const bool has_nulls = column.null_count() > 0;
  Cell least{};
  Cell greatest{};
  int64_t least_row = -1;
  int64_t greatest_row = -1;
  for (int64_t row = 0; row < column.length(); ++row) {
    if (has_nulls && column.IsNull(row)) continue;
    const Cell cell = cell_at(row);
    if constexpr (std::is_floating_point_v<Cell>) {
      if (std::isnan(cell)) continue;
    }
    if (least_row < 0 || CellIsBefore(cell, least)) {
      least = cell;
      least_row = row;
    }
    if (greatest_row < 0 || CellIsBefore(greatest, cell)) {
      greatest = cell;
      greatest_row = row;
    }
  }
  if (least_row < 0) return;
  Value lower = ValueAt(column, least_row);
  Value upper = ValueAt(column, greatest_row);
  if (IsNull(facts.lower) || std::is_lt(Compare(lower, facts.lower))) facts.lower = std::move(lower);
  if (std::is_gt(Compare(upper, facts.upper))) facts.upper = std::move(upper);
}

template <typename Number>
auto NumberCells(const arrow::Array& column) {
  return [cells = CellBytes(*column.data())](int64_t row) {
    Number number;
    std::memcpy(&number, cells[row].data(), sizeof number);
    return number;
  };
}

void WidenBoundsByType(const arrow::Array& column, TypeId type, ColumnFacts& facts) {
  switch (type) {
    case TypeId::kBoolean:
      WidenBounds(
          column, [&](int64_t row) { return static_cast<const arrow::BooleanArray&>(column).Value(row); }, facts);
      break;
    case TypeId::kInt:
    case TypeId::kDate:
      WidenBounds(column, NumberCells<int32_t>(column), facts);
      break;
    case TypeId::kLong:
    case TypeId::kTime:
    case TypeId::kTimestamp:
    case TypeId::kTimestampTz:
    case TypeId::kTimestampNs:
    case TypeId::kTimestampTzNs:
      WidenBounds(column, NumberCells<int64_t>(column), facts);
      break;
    case TypeId::kFloat:
      WidenBounds(column, NumberCells<float>(column), facts);
      break;
    case TypeId::kDouble:
      WidenBounds(column, NumberCells<double>(column), facts);
      break;
    case TypeId::kDecimal:
      WidenBounds(column, NumberCells<Int128>(column), facts);
      break;
    case TypeId::kString:
    case TypeId::kFixed:
    case TypeId::kBinary:
      WidenBounds(column, [cells = CellBytes(*column.data())](int64_t row) { return cells[row]; }, facts);
      break;
    default:
      break;
  }
}

}  // namespace

FactCollector::FactCollector(const Schema& schema) { Plan(schema.fields, {}); }

void FactCollector::Plan(const std::vector<Field>& fields, ColumnPath path) {
  path.push_back(0);
  for (const Field& field : fields) {
    if (field.type.id == TypeId::kStruct) {
      Plan(field.type.fields, path);
    } else if (!field.type.is_nested() && field.type.id != TypeId::kUnknown) {
      places_.push_back({.path = path, .type = field.type.id});
      facts_.push_back({.field_id = field.id, .nulls = 0});
    }
    ++path.back();
  }
}

void FactCollector::Add(const arrow::RecordBatch& rows) {
  for (size_t at = 0; at < places_.size(); ++at) {
    const auto column = ColumnAt(rows, places_[at].path);
    facts_[at].values += column->length();
    *facts_[at].nulls += column->null_count();
    WidenBoundsByType(*column, places_[at].type, facts_[at]);
  }
}

}  // namespace calve
