#include "table/inspect/cell.h"

#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_nested.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/array/builder_time.h>

#include "data/arrow_status.h"

namespace calve {
namespace {

[[noreturn]] void RefuseCell(const Type& type) {
  Fail(ErrorKind::kInvalid, "the table's metadata holds a value that is not of its type, {}", ToString(type));
}

template <typename Held>
const Held& HeldIn(const Cell& cell, const Type& type) {
  const Held* held = std::get_if<Held>(&cell.value);
  if (held == nullptr) RefuseCell(type);
  return *held;
}

template <typename Builder, typename Held = int64_t>
arrow::Status AppendNumber(arrow::ArrayBuilder& column, const Type& type, const Cell& cell) {
  return static_cast<Builder&>(column).Append(static_cast<Builder::value_type>(HeldIn<Held>(cell, type)));
}

arrow::Status AppendFixed(arrow::ArrayBuilder& column, const Type& type, std::string_view bytes) {
  auto& fixed = static_cast<arrow::FixedSizeBinaryBuilder&>(column);
  if (std::ssize(bytes) != fixed.byte_width()) RefuseCell(type);
  return fixed.Append(bytes.data());
}

arrow::Status AppendPrimitive(arrow::ArrayBuilder& column, const Type& type, const Cell& cell) {
  switch (type.id) {
    case TypeId::kBoolean:
      return AppendNumber<arrow::BooleanBuilder, bool>(column, type, cell);
    case TypeId::kInt:
      return AppendNumber<arrow::Int32Builder>(column, type, cell);
    case TypeId::kLong:
      return AppendNumber<arrow::Int64Builder>(column, type, cell);
    case TypeId::kFloat:
      return AppendNumber<arrow::FloatBuilder, double>(column, type, cell);
    case TypeId::kDouble:
      return AppendNumber<arrow::DoubleBuilder, double>(column, type, cell);
    case TypeId::kDate:
      return AppendNumber<arrow::Date32Builder>(column, type, cell);
    case TypeId::kTime:
      return AppendNumber<arrow::Time64Builder>(column, type, cell);
    case TypeId::kTimestamp:
    case TypeId::kTimestampTz:
    case TypeId::kTimestampNs:
    case TypeId::kTimestampTzNs:
      return AppendNumber<arrow::TimestampBuilder>(column, type, cell);
    case TypeId::kDecimal:
      return AppendFixed(column, type, {reinterpret_cast<const char*>(&HeldIn<Int128>(cell, type)), sizeof(Int128)});
    case TypeId::kUuid:
    case TypeId::kFixed:
      return AppendFixed(column, type, HeldIn<std::string>(cell, type));
    case TypeId::kString:
      if (!IsUtf8(HeldIn<std::string>(cell, type))) RefuseCell(type);
      [[fallthrough]];
    case TypeId::kBinary:
    case TypeId::kGeometry:
    case TypeId::kGeography:
      return static_cast<arrow::BinaryBuilder&>(column).Append(HeldIn<std::string>(cell, type));
    default:
      RefuseCell(type);
  }
}

}  // namespace

void AppendCell(arrow::ArrayBuilder& column, const Type& type, const Cell& cell) {
  if (IsNull(cell.value) || type.id == TypeId::kUnknown) {
    Check(column.AppendNull());
  } else if (type.id == TypeId::kStruct) {
    Check(static_cast<arrow::StructBuilder&>(column).Append());
    for (int i = 0; i < column.num_children(); ++i) AppendCell(*column.child(i), type.fields[i].type, cell.parts.at(i));
  } else if (type.id == TypeId::kList) {
    auto& list = static_cast<arrow::ListBuilder&>(column);
    Check(list.Append());
    for (const Cell& element : cell.parts) AppendCell(*list.value_builder(), type.fields[0].type, element);
  } else if (type.id == TypeId::kMap) {
    auto& map = static_cast<arrow::MapBuilder&>(column);
    Check(map.Append());
    for (size_t i = 0; i < cell.parts.size(); i += 2) {
      AppendCell(*map.key_builder(), type.fields[0].type, cell.parts[i]);
      AppendCell(*map.item_builder(), type.fields[1].type, cell.parts.at(i + 1));
    }
  } else {
    Check(AppendPrimitive(column, type, cell));
  }
}

}  // namespace calve
