#include "data/foreign/foreign_rows.h"

#include <arrow/array.h>
#include <arrow/compute/api_vector.h>
#include <arrow/extension_type.h>
#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>

#include <algorithm>

#include "data/arrow_status.h"
#include "data/foreign/foreign_values.h"
#include "data/stored_file.h"

namespace calve {
namespace {

ColumnData FitColumn(const arrow::Array& column, const Field& field, const std::string& path);

// For each of `fields`, its place among those given, or -1.
std::vector<int> PlacesByName(const arrow::FieldVector& given, const std::vector<Field>& fields,
                              const std::string& parent) {
  std::vector<int> places(fields.size(), -1);
  for (int at = 0; at < std::ssize(given); ++at) {
    const std::string& name = given[at]->name();
    auto found = std::ranges::find(fields, name, &Field::name);
    if (found == fields.end()) {
      const auto is_like = [folded = FoldName(name)](const Field& field) { return FoldName(field.name) == folded; };
      if (std::ranges::count_if(fields, is_like) != 1) {
        Fail(ErrorKind::kInvalid, "the table has no column {}. Add it first", Quote(ChildPath(parent, name)));
      }
      found = std::ranges::find_if(fields, is_like);
    }
    if (std::exchange(places[found - fields.begin()], at) >= 0) {
      Fail(ErrorKind::kInvalid, "column {} is given twice", Quote(ChildPath(parent, name)));
    }
  }
  return places;
}

std::vector<ColumnData> FitFields(const arrow::StructArray& given, const std::vector<Field>& fields,
                                  const std::string& parent) {
  std::vector<ColumnData> columns;
  columns.reserve(fields.size());
  for (const int place : PlacesByName(given.type()->fields(), fields, parent)) {
    const Field& field = fields[columns.size()];
    const std::string path = ChildPath(parent, field.name);
    if (place < 0 && field.type.is_nested() && !IsNull(field.write_default)) {
      Fail(ErrorKind::kInvalid, "column {} has a nested default, which Calve cannot write. Give it", Quote(path));
    }
    // Flattened, so that what lies under a null cannot fail to fit.
    columns.push_back(place < 0 ? ConstantColumn(field.type, field.write_default, given.length())->data()
                                : FitColumn(*Unwrap(given.GetFlattenedField(place)), field, path));
  }
  return columns;
}

// DuckDB cannot read a file in which a map has a key twice. Keys that are booleans or nested go unchecked.
void CheckKeysDiffer(const arrow::ArrayData& keys, std::span<const int32_t> offsets, const std::string& path) {
  if (keys.GetNullCount() > 0 || (keys.type->byte_width() <= 0 && !arrow::is_binary_like(keys.type->id()))) return;
  const CellBytes cells(keys);
  std::vector<std::string_view> sorted;
  for (size_t row = 0; row + 1 < offsets.size(); ++row) {
    sorted.resize(offsets[row + 1] - offsets[row]);
    for (int32_t at = 0; at < std::ssize(sorted); ++at) sorted[at] = cells[offsets[row] + at];
    std::ranges::sort(sorted);
    if (std::ranges::adjacent_find(sorted) != sorted.end()) {
      Fail(ErrorKind::kInvalid, "column {} has a map with the same key twice", Quote(path));
    }
  }
}

// A list in any of Arrow's layouts, or a map.
template <typename Lists>
ColumnData FitLists(const arrow::Array& column, const Field& field, const std::string& path) {
  const auto& lists = static_cast<const Lists&>(column);
  const std::shared_ptr<arrow::Array> items = Unwrap(lists.Flatten());
  if (items->length() > INT32_MAX) Fail(ErrorKind::kInvalid, "column {} has too many elements", Quote(path));
  std::vector<int32_t> offsets(lists.length() + 1);
  for (int64_t row = 0; row < lists.length(); ++row) {
    offsets[row + 1] = offsets[row] + (lists.IsNull(row) ? 0 : static_cast<int32_t>(lists.value_length(row)));
  }
  const std::shared_ptr<arrow::DataType> type = ToArrowType(field.type);
  const auto fit = [&](const arrow::Array& cells, int at) {
    return FitColumn(cells, field.type.fields[at], ChildPath(path, field.type.fields[at].name));
  };
  ColumnData child;
  if (field.type.id == TypeId::kMap) {
    const auto& entries = static_cast<const arrow::StructArray&>(*items);
    child = arrow::ArrayData::Make(type->field(0)->type(), items->length(), {nullptr},
                                   {fit(*entries.field(0), 0), fit(*entries.field(1), 1)}, 0);
    CheckKeysDiffer(*child->child_data[0], offsets, path);
  } else {
    child = fit(*items, 0);
  }
  return arrow::ArrayData::Make(type, lists.length(),
                                {OwnValidity(lists), arrow::Buffer::FromVector(std::move(offsets))}, {child});
}

// Polars has no maps, and gives them as lists of keys and values.
bool HoldsEntries(const arrow::DataType& lists) {
  const arrow::DataType& entry = *lists.field(0)->type();
  return entry.id() == arrow::Type::STRUCT && entry.num_fields() == 2 &&
         (lists.id() == arrow::Type::MAP || (entry.field(0)->name() == "key" && entry.field(1)->name() == "value"));
}

// Null if the column is not of the field's kind.
ColumnData FitNested(const arrow::Array& column, const Field& field, const std::string& path) {
  const arrow::Type::type id = column.type_id();
  if (field.type.id == TypeId::kStruct && id == arrow::Type::STRUCT) {
    return arrow::ArrayData::Make(ToArrowType(field.type), column.length(), {OwnValidity(column)},
                                  FitFields(static_cast<const arrow::StructArray&>(column), field.type.fields, path));
  }
  if (!arrow::is_list_like(id) && !arrow::is_list_view(id)) return nullptr;
  if (field.type.id != TypeId::kList && !(field.type.id == TypeId::kMap && HoldsEntries(*column.type())))
    return nullptr;
  switch (id) {
    case arrow::Type::LARGE_LIST:
      return FitLists<arrow::LargeListArray>(column, field, path);
    case arrow::Type::FIXED_SIZE_LIST:
      return FitLists<arrow::FixedSizeListArray>(column, field, path);
    case arrow::Type::LIST_VIEW:
      return FitLists<arrow::ListViewArray>(column, field, path);
    case arrow::Type::LARGE_LIST_VIEW:
      return FitLists<arrow::LargeListViewArray>(column, field, path);
    default:
      return FitLists<arrow::ListArray>(column, field, path);
  }
}

std::shared_ptr<arrow::Array> Decoded(const arrow::DictionaryArray& column) {
  std::shared_ptr<arrow::Array> values = column.dictionary();
  if (arrow::is_binary_view_like(values->type_id())) {  // Arrow cannot take from these.
    const bool is_text = values->type_id() == arrow::Type::STRING_VIEW;
    values = arrow::MakeArray(FitValues(*values, Primitive(is_text ? TypeId::kString : TypeId::kBinary)));
  }
  return Unwrap(arrow::compute::Take(*values, *column.indices()));
}

ColumnData FitColumn(const arrow::Array& column, const Field& field, const std::string& path) {
  // Whatever its type: a column of only nulls often has one by chance.
  if (column.null_count() == column.length()) return ConstantColumn(field.type, {}, column.length())->data();
  if (column.type_id() == arrow::Type::EXTENSION) {
    return FitColumn(*static_cast<const arrow::ExtensionArray&>(column).storage(), field, path);
  }
  if (column.type_id() == arrow::Type::DICTIONARY) {
    return FitColumn(*Decoded(static_cast<const arrow::DictionaryArray&>(column)), field, path);
  }
  if (ColumnData nested = FitNested(column, field, path)) return nested;
  try {
    return FitValues(column, field.type);
  } catch (const Error& error) {
    throw error.At(Format("column {}", Quote(path)));
  }
}

int64_t RowsAtOnce(const arrow::RecordBatch& batch) {
  constexpr int64_t kBytesAtOnce = int64_t{4} << 20;
  const int64_t bytes = arrow::util::ReferencedBufferSize(batch).ValueOr(arrow::util::TotalBufferSize(batch));
  return std::clamp<int64_t>(kBytesAtOnce / (1 + (bytes / batch.num_rows())), 64, 65'536);
}

}  // namespace

void CheckColumnNames(const arrow::Schema& foreign, const Schema& schema) {
  PlacesByName(foreign.fields(), schema.fields, "");
}

void FitRows(const arrow::RecordBatch& foreign, const Schema& schema,
             const std::function<void(const Batch&)>& consume) {
  if (foreign.num_rows() == 0) return;
  for (int at = 0; at < foreign.num_columns(); ++at) {
    const arrow::Status status = foreign.column(at)->ValidateFull();
    if (!status.ok()) Fail(ErrorKind::kInvalid, "column {}: {}", Quote(foreign.column_name(at)), status.message());
  }
  const std::shared_ptr<arrow::Schema> form = ToArrowSchema(schema);
  const int64_t step = RowsAtOnce(foreign);
  for (int64_t row = 0; row < foreign.num_rows(); row += step) {
    const Batch piece = foreign.Slice(row, step);
    const arrow::StructArray columns(arrow::struct_(piece->schema()->fields()), piece->num_rows(), piece->columns());
    consume(arrow::RecordBatch::Make(form, piece->num_rows(), FitFields(columns, schema.fields, "")));
  }
}

}  // namespace calve
