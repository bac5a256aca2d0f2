#include "data/output/column_text.h"

#include <arrow/array.h>

#include <cmath>

#include "base/iso8601.h"
#include "data/output/json_text.h"
#include "data/variant.h"
#include "spec/value_codec.h"

namespace calve {
namespace {

template <typename Number>
Number NumberAt(const arrow::Array& column, int64_t row) {
  return column.data()->GetValues<Number>(1)[row];
}

std::string_view BytesAt(const arrow::Array& column, int64_t row) {
  return static_cast<const arrow::BinaryArray&>(column).GetView(row);
}

template <typename Real>
void AppendReal(const Type& type, Real real, std::string& out) {
  if (std::isfinite(real)) {
    AppendNumber(real, out);
  } else {
    out += ToText(type, double{real});
  }
}

}  // namespace

ColumnText::ColumnText(const Type& type, std::shared_ptr<arrow::Array> column)
    : type_(&type), column_(std::move(column)) {
  if (type.id == TypeId::kStruct) {
    const auto& parent = static_cast<const arrow::StructArray&>(*column_);
    for (int i = 0; i < parent.num_fields(); ++i) {
      children_.emplace_back(type.fields[i].type, parent.field(i));
      AppendJsonString(type.fields[i].name, keys_.emplace_back());
      keys_.back() += ':';
    }
  } else if (type.id == TypeId::kList) {
    children_.emplace_back(type.fields[0].type, static_cast<const arrow::ListArray&>(*column_).values());
  } else if (type.id == TypeId::kMap) {
    const auto& entries =
        static_cast<const arrow::StructArray&>(*static_cast<const arrow::MapArray&>(*column_).values());
    children_.emplace_back(type.fields[0].type, entries.field(0));
    children_.emplace_back(type.fields[1].type, entries.field(1));
  }
}

bool ColumnText::IsNull(int64_t row) const { return type_->id == TypeId::kUnknown || column_->IsNull(row); }

void ColumnText::AppendJson(int64_t row, std::string& out) const {
  if (IsNull(row)) {
    out += "null";
  } else if (type_->id == TypeId::kString) {
    AppendJsonString(BytesAt(*column_, row), out);
  } else if (IsBareInJson(row)) {
    AppendText(row, out);
  } else {
    out += '"';
    AppendText(row, out);
    out += '"';
  }
}

bool ColumnText::IsBareInJson(int64_t row) const {
  switch (type_->id) {
    case TypeId::kBoolean:
    case TypeId::kInt:
    case TypeId::kLong:
    case TypeId::kVariant:
      return true;
    case TypeId::kFloat:
      return std::isfinite(NumberAt<float>(*column_, row));
    case TypeId::kDouble:
      return std::isfinite(NumberAt<double>(*column_, row));
    default:
      return type_->is_nested();
  }
}

void ColumnText::AppendText(int64_t row, std::string& out) const {
  switch (type_->id) {
    case TypeId::kBoolean:
      out += static_cast<const arrow::BooleanArray&>(*column_).Value(row) ? "true" : "false";
      break;
    case TypeId::kInt:
      AppendNumber(NumberAt<int32_t>(*column_, row), out);
      break;
    case TypeId::kLong:
      AppendNumber(NumberAt<int64_t>(*column_, row), out);
      break;
    case TypeId::kFloat:
      AppendReal(*type_, NumberAt<float>(*column_, row), out);
      break;
    case TypeId::kDouble:
      AppendReal(*type_, NumberAt<double>(*column_, row), out);
      break;
    case TypeId::kDate:
      out += FormatDate(NumberAt<int32_t>(*column_, row));
      break;
    case TypeId::kTimestamp:
    case TypeId::kTimestampTz:
      out += FormatTimestampMicros(NumberAt<int64_t>(*column_, row));
      if (type_->id == TypeId::kTimestampTz) out += "+00:00";
      break;
    case TypeId::kString:
      out += BytesAt(*column_, row);
      break;
    case TypeId::kVariant: {
      const auto& parts = static_cast<const arrow::StructArray&>(*column_);
      AppendVariantAsJson(BytesAt(*parts.field(0), row), BytesAt(*parts.field(1), row), out);
      break;
    }
    case TypeId::kStruct:
      AppendObject(row, out);
      break;
    case TypeId::kList:
      AppendList(row, out);
      break;
    case TypeId::kMap:
      AppendMap(row, out);
      break;
    default:
      out += ToText(*type_, ValueAt(*column_, row));
  }
}

void ColumnText::AppendObject(int64_t row, std::string& out) const {
  out += '{';
  for (size_t i = 0; i < children_.size(); ++i) {
    if (i > 0) out += ',';
    out += keys_[i];
    children_[i].AppendJson(row, out);
  }
  out += '}';
}

void ColumnText::AppendList(int64_t row, std::string& out) const {
  const auto& list = static_cast<const arrow::ListArray&>(*column_);
  out += '[';
  for (int64_t i = list.value_offset(row); i < list.value_offset(row + 1); ++i) {
    if (i > list.value_offset(row)) out += ',';
    children_[0].AppendJson(i, out);
  }
  out += ']';
}

void ColumnText::AppendMap(int64_t row, std::string& out) const {
  const auto& map = static_cast<const arrow::MapArray&>(*column_);
  const bool as_object = type_->fields[0].type.id == TypeId::kString;
  out += as_object ? '{' : '[';
  for (int64_t i = map.value_offset(row); i < map.value_offset(row + 1); ++i) {
    if (i > map.value_offset(row)) out += ',';
    if (!as_object) out += R"({"key":)";
    children_[0].AppendJson(i, out);
    out += as_object ? ":" : R"(,"value":)";
    children_[1].AppendJson(i, out);
    if (!as_object) out += '}';
  }
  out += as_object ? '}' : ']';
}

}  // namespace calve
