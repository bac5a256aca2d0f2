#include "sql/engine/convert/to_chunk.h"

#include <arrow/array/data.h>
#include <arrow/record_batch.h>
#include <arrow/util/bit_util.h>

#include <algorithm>
#include <functional>

#include "base/error.h"
#include "sql/engine/convert/cells.h"
#include "sql/engine/convert/variants.h"

namespace calve {
namespace {

using duckdb::FlatVector;

class HeldColumn final : public duckdb::VectorBuffer {
 public:
  explicit HeldColumn(ColumnData column)
      : VectorBuffer(duckdb::VectorBufferType::OPAQUE_BUFFER), column_(std::move(column)) {}

 private:
  ColumnData column_;
};

bool BitAt(const arrow::ArrayData& column, int buffer, int64_t row) {
  return arrow::bit_util::GetBit(column.buffers[buffer]->data(), column.offset + row);
}

template <typename To, typename Get>
void Gather(const Cells& cells, To* __restrict out, const Get& get) {
  const auto [first, count, selection] = cells;
  if (selection == nullptr) {
    for (int64_t at = 0; at < count; ++at) out[at] = get(first + at);
  } else {
    for (int64_t at = 0; at < count; ++at) out[at] = get(first + selection[at]);
  }
}

template <typename T>
void CopyNumbers(const arrow::ArrayData& column, const Cells& cells, T* out) {
  const T* values = column.GetValues<T>(1);
  if (cells.selection == nullptr) {
    std::copy_n(values + cells.first, cells.count, out);
  } else {
    Gather(cells, out, [values](int64_t row) { return values[row]; });
  }
}

template <typename From, typename To>
void CopyDecimalsFrom(const arrow::ArrayData& column, const Cells& cells, To* out) {
  if constexpr (std::is_same_v<From, To>) {
    CopyNumbers(column, cells, out);
  } else {
    const char* bytes = column.GetValues<char>(1, column.offset * int64_t{sizeof(From)});
    Gather(cells, out, [bytes](int64_t row) {
      From unscaled = 0;
      std::memcpy(&unscaled, bytes + (row * sizeof unscaled), sizeof unscaled);
      return NarrowDecimal<To>(unscaled);
    });
  }
}

void CopyDecimals(const arrow::ArrayData& column, const Cells& cells, duckdb::Vector& vector) {
  WithDecimalStorage(vector.GetType().InternalType(), [&]<typename To>(To /*type*/) {
    To* out = FlatVector::GetDataUnsafe<To>(vector);
    if (column.type->byte_width() == sizeof(int32_t)) {
      CopyDecimalsFrom<int32_t>(column, cells, out);
    } else if (column.type->byte_width() == sizeof(int64_t)) {
      CopyDecimalsFrom<int64_t>(column, cells, out);
    } else {
      CopyDecimalsFrom<Int128>(column, cells, out);
    }
  });
}

bool IsAscii(std::string_view bytes) {
  uint64_t bits = 0;
  for (uint64_t word = 0; bytes.size() >= sizeof word; bytes.remove_prefix(sizeof word), bits |= word) {
    std::memcpy(&word, bytes.data(), sizeof word);
  }
  for (const char byte : bytes) bits |= static_cast<uint8_t>(byte);
  return (bits & 0x8080808080808080) == 0;
}

// DuckDB's functions take it on trust. Cells that are whole together, and of which each starts a character, are whole.
void CheckText(const Field& field, const arrow::ArrayData& column, const Cells& cells) {
  const CellBytes bytes(column);
  const std::string_view last = bytes[cells[cells.count - 1]];
  const std::string_view all(bytes[cells[0]].data(), last.data() + last.size());
  if (IsAscii(all)) return;
  bool starts_inside = false;
  for (int64_t at = 0; at < cells.count; ++at) {
    const std::string_view cell = bytes[cells[at]];
    starts_inside |= !cell.empty() && (cell.front() & 0xc0) == 0x80;
  }
  if (cells.selection == nullptr && !starts_inside && IsUtf8(all)) return;
  for (int64_t at = 0; at < cells.count; ++at) {
    if (column.IsNull(cells[at]) || IsUtf8(bytes[cells[at]])) continue;
    Fail(ErrorKind::kInvalid, "column {} holds text that is not UTF-8: {}", Quote(field.name), Quote(bytes[cells[at]]));
  }
}

void PointAtBytes(const ColumnData& column, const Cells& cells, duckdb::Vector& vector) {
  const CellBytes bytes(*column);
  Gather(cells, FlatVector::GetDataUnsafe<duckdb::string_t>(vector), [bytes](int64_t row) {
    const std::string_view cell = bytes[row];
    return duckdb::string_t(cell.data(), static_cast<uint32_t>(cell.size()));
  });
  duckdb::StringVector::AddBuffer(vector, duckdb::make_buffer<HeldColumn>(column));
}

void FillNulls(int64_t count, duckdb::Vector& vector) {
  FlatVector::Validity(vector).SetAllInvalid(count);
  if (vector.GetType().InternalType() != duckdb::PhysicalType::STRUCT) return;
  for (const auto& child : duckdb::StructVector::GetEntries(vector)) FillNulls(count, *child);
}

void FillFlat(const Field& field, const ColumnData& column, const Cells& cells, duckdb::Vector& vector);

void FillStruct(const std::vector<Field>& fields, const arrow::ArrayData& column, Cells cells, duckdb::Vector& vector) {
  cells.first += column.offset;
  const auto& children = duckdb::StructVector::GetEntries(vector);
  if (fields.empty()) FillNulls(cells.count, *children[0]);
  for (size_t at = 0; at < fields.size(); ++at) FillFlat(fields[at], column.child_data[at], cells, *children[at]);
}

// Takes every element between those of the first and the last cell.
void FillList(const Type& type, const arrow::ArrayData& column, const Cells& cells, duckdb::Vector& vector) {
  const auto* offsets = column.GetValues<int32_t>(1);
  const int32_t first = offsets[cells[0]];
  const Cells elements{.first = first, .count = offsets[cells[cells.count - 1] + 1] - first};
  Gather(cells, duckdb::ListVector::GetData(vector),
         [&](int64_t row) { return duckdb::list_entry_t(offsets[row] - first, offsets[row + 1] - offsets[row]); });
  duckdb::ListVector::Reserve(vector, elements.count);
  duckdb::ListVector::SetListSize(vector, elements.count);
  if (type.id == TypeId::kMap) {
    FillStruct(type.fields, *column.child_data[0], elements, duckdb::ListVector::GetEntry(vector));
  } else {
    FillFlat(type.fields[0], column.child_data[0], elements, duckdb::ListVector::GetEntry(vector));
  }
}

void FillVariants(const arrow::ArrayData& column, const Cells& cells, duckdb::Vector& vector) {
  const CellBytes metadata(*column.child_data[0]);
  const CellBytes values(*column.child_data[1]);
  for (int64_t at = 0; at < cells.count; ++at) {
    const int64_t row = column.offset + cells[at];
    // Beneath a null struct, a cell may be marked valid and hold nothing.
    if (column.IsNull(cells[at]) || values[row].empty()) {
      FlatVector::SetNull(vector, at, true);
    } else {
      PutEngineVariant(metadata[row], values[row], vector, at);
    }
  }
}

void FillValues(const Field& field, const ColumnData& column, const Cells& cells, duckdb::Vector& vector) {
  // NOLINTBEGIN(readability-avoid-return-with-void-value): a table reads better than breaks.
  switch (field.type.id) {
    case TypeId::kBoolean:
      return Gather(cells, FlatVector::GetDataUnsafe<bool>(vector),
                    [&](int64_t row) { return BitAt(*column, 1, row); });
    case TypeId::kInt:
    case TypeId::kDate:
    case TypeId::kFloat:
      return CopyNumbers(*column, cells, FlatVector::GetDataUnsafe<int32_t>(vector));
    case TypeId::kLong:
    case TypeId::kDouble:
    case TypeId::kTime:
    case TypeId::kTimestamp:
    case TypeId::kTimestampTz:
    case TypeId::kTimestampNs:
    case TypeId::kTimestampTzNs:
      return CopyNumbers(*column, cells, FlatVector::GetDataUnsafe<int64_t>(vector));
    case TypeId::kDecimal:
      return CopyDecimals(*column, cells, vector);
    case TypeId::kUuid:
      return Gather(cells, FlatVector::GetDataUnsafe<duckdb::hugeint_t>(vector),
                    [bytes = CellBytes(*column)](int64_t row) { return UuidToEngine(bytes[row].data()); });
    case TypeId::kString:
      CheckText(field, *column, cells);
      [[fallthrough]];
    case TypeId::kFixed:
    case TypeId::kBinary:
    case TypeId::kGeometry:
    case TypeId::kGeography:
      return PointAtBytes(column, cells, vector);
    case TypeId::kVariant:
      return FillVariants(*column, cells, vector);
    case TypeId::kStruct:
      return FillStruct(field.type.fields, *column, cells, vector);
    case TypeId::kList:
    case TypeId::kMap:
      return FillList(field.type, *column, cells, vector);
    case TypeId::kUnknown:
      return FillNulls(cells.count, vector);
  }
  // NOLINTEND(readability-avoid-return-with-void-value)
}

void FillFlat(const Field& field, const ColumnData& column, const Cells& cells, duckdb::Vector& vector) {
  if (cells.count == 0) return;
  FillValues(field, column, cells, vector);
  if (!column->MayHaveNulls()) return;
  const bool has_children = vector.GetType().InternalType() == duckdb::PhysicalType::STRUCT;
  duckdb::ValidityMask& validity = FlatVector::Validity(vector);
  for (int64_t at = 0; at < cells.count; ++at) {
    if (BitAt(*column, 0, cells[at])) continue;
    has_children ? FlatVector::SetNull(vector, at, true) : validity.SetInvalid(at);
  }
}

}  // namespace

void VectorFiller::Fill(const ColumnData& column, const Cells& cells, duckdb::Vector& vector) {
  if (column->dictionary) {
    FillFromDictionary(*column, cells, vector);
  } else {
    FillFlat(field_, column, cells, vector);
  }
}

void VectorFiller::FillFromDictionary(const arrow::ArrayData& column, const Cells& cells, duckdb::Vector& vector) {
  const int64_t size = column.dictionary->length;
  if (!dictionary_ || column.dictionary->buffers != dictionary_->buffers) {
    entries_ = duckdb::DictionaryVector::CreateReusableDictionary(vector.GetType(), size + 1);
    FillFlat(field_, column.dictionary, {.count = size}, entries_->data);
    FlatVector::SetNull(entries_->data, size, true);
    dictionary_ = column.dictionary;
  }
  duckdb::SelectionVector indexes(cells.count);
  CopyNumbers(column, cells, indexes.data());
  for (int64_t at = 0; column.MayHaveNulls() && at < cells.count; ++at) {
    if (!BitAt(column, 0, cells[at])) indexes.set_index(at, size);
  }
  vector.Dictionary(entries_, indexes);
}

}  // namespace calve
