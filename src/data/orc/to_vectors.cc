#include "data/orc/to_vectors.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <numeric>
#include <span>

#include "base/error.h"
#include "base/iso8601.h"
#include "data/arrow_columns.h"
#include "spec/value_codec.h"

namespace calve {
namespace {

// For each cell of an ORC vector, its row in the Arrow column; or kNoRow, if it or a struct above it is null.
using SourceRows = std::vector<int64_t>;
constexpr int64_t kNoRow = -1;

template <typename Fill>
void ForEachSource(const SourceRows& rows, const Fill& fill) {
  for (size_t at = 0; at < rows.size(); ++at) {
    if (rows[at] != kNoRow) fill(at, rows[at]);
  }
}

template <typename Cell, typename Wide>
void FillNumbers(const arrow::ArrayData& column, const SourceRows& rows, orc::DataBuffer<Wide>& out) {
  const Cell* cells = column.GetValues<Cell>(1);
  ForEachSource(rows, [&](size_t at, int64_t row) { out[at] = cells[row]; });
}

void FillDecimals(const arrow::ArrayData& column, const SourceRows& rows, orc::ColumnVectorBatch& out) {
  const auto* halves = column.GetValues<int64_t>(1, column.offset * 2);
  if (auto* narrow = dynamic_cast<orc::Decimal64VectorBatch*>(&out)) {
    ForEachSource(rows, [&](size_t at, int64_t row) { narrow->values[at] = halves[row * 2]; });
  } else {
    auto& wide = dynamic_cast<orc::Decimal128VectorBatch&>(out).values;
    ForEachSource(rows,
                  [&](size_t at, int64_t row) { wide[at] = orc::Int128(halves[(row * 2) + 1], halves[row * 2]); });
  }
}

void FillTimestamps(const Field& field, const arrow::ArrayData& column, const SourceRows& rows,
                    orc::TimestampVectorBatch& out) {
  const bool in_nanos = field.type.id == TypeId::kTimestampNs || field.type.id == TypeId::kTimestampTzNs;
  const int64_t nanos_per_tick = in_nanos ? 1 : 1000;
  const int64_t per_second = kNanosPerSecond / nanos_per_tick;
  const auto* ticks = column.GetValues<int64_t>(1);
  ForEachSource(rows, [&](size_t at, int64_t row) {
    const int64_t rest = ticks[row] % per_second;
    out.data[at] = FloorDivide(ticks[row], per_second);
    out.nanoseconds[at] = (rest < 0 ? rest + per_second : rest) * nanos_per_tick;
    // The format rounds seconds towards zero and so has no "minus zero": every reader would be a second off.
    if (out.data[at] == -1 && out.nanoseconds[at] >= 1'000'000) {
      Fail(ErrorKind::kInvalid,
           "column {} has the value {}, but ORC cannot hold a time within the last second of 1969; set "
           "write.format.default to parquet or avro",
           Quote(field.name), ToText(field.type, ticks[row]));
    }
  });
}

void FillStrings(const arrow::ArrayData& column, const SourceRows& rows, orc::StringVectorBatch& out) {
  const CellBytes cells(column);
  ForEachSource(rows, [&](size_t at, int64_t row) {
    const std::string_view cell = cells[row];
    out.data[at] = const_cast<char*>(cell.empty() ? "" : cell.data());  // The library only reads it.
    out.length[at] = std::ssize(cell);
  });
}

// ORC keeps no items for a null list, where Arrow may.
SourceRows FillOffsets(const arrow::ArrayData& column, const SourceRows& rows, int64_t shift, int64_t* offsets) {
  const auto* starts = column.GetValues<int32_t>(1);
  SourceRows items;
  *offsets = 0;
  for (const int64_t row : rows) {
    if (row != kNoRow) {
      for (int64_t item = starts[row]; item < starts[row + 1]; ++item) items.push_back(item + shift);
    }
    *++offsets = std::ssize(items);
  }
  return items;
}

void FillVector(const Field& field, const arrow::ArrayData& column, SourceRows rows, orc::ColumnVectorBatch& out);

void FillFields(const std::vector<Field>& fields, std::span<const ColumnData> columns, const SourceRows& rows,
                orc::ColumnVectorBatch& out) {
  auto vector = dynamic_cast<orc::StructVectorBatch&>(out).fields.begin();
  for (size_t at = 0; at < fields.size(); ++at) {
    if (fields[at].type.id != TypeId::kUnknown) FillVector(fields[at], *columns[at], rows, **vector++);
  }
}

void FillNested(const Field& field, const arrow::ArrayData& column, SourceRows rows, orc::ColumnVectorBatch& out) {
  const std::vector<Field>& parts = field.type.fields;
  if (auto* list = dynamic_cast<orc::ListVectorBatch*>(&out)) {
    FillVector(parts[0], *column.child_data[0], FillOffsets(column, rows, 0, list->offsets.data()), *list->elements);
  } else if (auto* map = dynamic_cast<orc::MapVectorBatch*>(&out)) {
    const arrow::ArrayData& entries = *column.child_data[0];
    const SourceRows items = FillOffsets(column, rows, entries.offset, map->offsets.data());
    FillVector(parts[0], *entries.child_data[0], items, *map->keys);
    FillVector(parts[1], *entries.child_data[1], items, *map->elements);
  } else {
    for (int64_t& row : rows) row += row == kNoRow ? 0 : column.offset;
    const std::vector<Field> variant_parts(2, {.type = Primitive(TypeId::kBinary)});
    FillFields(field.type.id == TypeId::kVariant ? variant_parts : parts, column.child_data, rows, out);
  }
}

void FillNulls(const SourceRows& rows, orc::ColumnVectorBatch& out) {
  out.resize(rows.size());
  out.numElements = rows.size();
  out.hasNulls = std::ranges::contains(rows, kNoRow);
  std::ranges::transform(rows, out.notNull.data(), [](int64_t row) { return static_cast<char>(row != kNoRow); });
}

void FillVector(const Field& field, const arrow::ArrayData& column, SourceRows rows, orc::ColumnVectorBatch& out) {
  if (column.MayHaveNulls()) {
    std::ranges::replace_if(rows, [&](int64_t row) { return row != kNoRow && column.IsNull(row); }, kNoRow);
  }
  FillNulls(rows, out);
  const auto longs = [&]() -> auto& { return dynamic_cast<orc::LongVectorBatch&>(out).data; };
  const auto doubles = [&]() -> auto& { return dynamic_cast<orc::DoubleVectorBatch&>(out).data; };
  switch (column.type->id()) {
    case arrow::Type::BOOL:
      ForEachSource(rows, [&, &flags = longs()](size_t at, int64_t row) {
        flags[at] = arrow::bit_util::GetBit(column.buffers[1]->data(), column.offset + row) ? 1 : 0;
      });
      break;
    case arrow::Type::INT32:
    case arrow::Type::DATE32:
      FillNumbers<int32_t>(column, rows, longs());
      break;
    case arrow::Type::INT64:
    case arrow::Type::TIME64:
      FillNumbers<int64_t>(column, rows, longs());
      break;
    case arrow::Type::FLOAT:
      FillNumbers<float>(column, rows, doubles());
      break;
    case arrow::Type::DOUBLE:
      FillNumbers<double>(column, rows, doubles());
      break;
    case arrow::Type::DECIMAL128:
      FillDecimals(column, rows, out);
      break;
    case arrow::Type::TIMESTAMP:
      FillTimestamps(field, column, rows, dynamic_cast<orc::TimestampVectorBatch&>(out));
      break;
    case arrow::Type::STRING:
    case arrow::Type::BINARY:
    case arrow::Type::FIXED_SIZE_BINARY:
      FillStrings(column, rows, dynamic_cast<orc::StringVectorBatch&>(out));
      break;
    default:
      FillNested(field, column, std::move(rows), out);
  }
}

}  // namespace

void FillOrcVectors(const Schema& schema, const arrow::RecordBatch& rows, orc::ColumnVectorBatch& vectors) {
  SourceRows all(rows.num_rows());
  std::ranges::iota(all, 0);
  FillNulls(all, vectors);
  FillFields(schema.fields, rows.column_data(), all, vectors);
}

}  // namespace calve
