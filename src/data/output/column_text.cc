#include "data/output/column_text.h"

#include <arrow/array.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "base/iso8601.h"
#include "base/text.h"
#include "spec/value_codec.h"

namespace calve {
namespace {

template <typename Number>
Number NumberAt(const arrow::Array& column, int64_t row) {
  return column.data()->GetValues<Number>(1)[row];
}

std::string_view StringAt(const arrow::Array& column, int64_t row) {
  return static_cast<const arrow::StringArray&>(column).GetView(row);
}

template <typename Number>
void AppendNumber(const Type& type, Number number, std::string& out) {
  if constexpr (std::is_floating_point_v<Number>) {
    if (!std::isfinite(number)) {
      out += ToText(type, static_cast<double>(number));
      return;
    }
  }
  std::array<char, 32> buffer{};
  const std::string_view text(buffer.data(), std::to_chars(buffer.begin(), buffer.end(), number).ptr);
  out += text;
  // So that a reader which infers types sees a float.
  if (std::is_floating_point_v<Number> && !text.contains('.') && !text.contains('e')) out += ".0";
}

bool IsPlainInJson(char c) { return c >= 0x20 && c != '"' && c != '\\' && static_cast<unsigned char>(c) < 0x80; }

// Appends the first character of `text`, which is not plain, and returns its length.
size_t AppendJsonCharacter(std::string_view text, std::string& out) {
  constexpr std::string_view kSpecial = "\"\\\n\r\t";
  constexpr std::string_view kEscaped = "\"\\nrt";
  if (static_cast<unsigned char>(text.front()) >= 0x80) {
    int32_t code_point = 0;
    const auto length = utf8proc_iterate(reinterpret_cast<const uint8_t*>(text.data()), std::ssize(text), &code_point);
    out += length > 0 ? text.substr(0, length) : "\\ufffd";  // Another writer's file may hold any bytes.
    return length > 0 ? length : 1;
  }
  out += '\\';
  if (const size_t special = kSpecial.find(text.front()); special != std::string_view::npos) {
    out += kEscaped[special];
  } else {
    out += "u00" + ToHex(text.substr(0, 1));
  }
  return 1;
}

void AppendJsonString(std::string_view text, std::string& out) {
  out += '"';
  while (true) {
    const size_t plain = std::ranges::find_if_not(text, [](char c) { return IsPlainInJson(c); }) - text.begin();
    out += text.substr(0, plain);
    if (plain == text.size()) break;
    text.remove_prefix(plain + AppendJsonCharacter(text.substr(plain), out));
  }
  out += '"';
}

}  // namespace

ColumnText::ColumnText(const Type& type, std::shared_ptr<arrow::Array> column)
    : type_(&type), column_(std::move(column)) {
  if (type.id == TypeId::kStruct || type.id == TypeId::kVariant) {
    static const Type kVariantPart = Primitive(TypeId::kBinary);
    const auto& parent = static_cast<const arrow::StructArray&>(*column_);
    for (int i = 0; i < parent.num_fields(); ++i) {
      const bool is_struct = type.id == TypeId::kStruct;
      children_.emplace_back(is_struct ? type.fields[i].type : kVariantPart, parent.field(i));
      AppendJsonString(is_struct ? type.fields[i].name : parent.type()->field(i)->name(), keys_.emplace_back());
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
    AppendJsonString(StringAt(*column_, row), out);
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
      AppendNumber(*type_, NumberAt<int32_t>(*column_, row), out);
      break;
    case TypeId::kLong:
      AppendNumber(*type_, NumberAt<int64_t>(*column_, row), out);
      break;
    case TypeId::kFloat:
      AppendNumber(*type_, NumberAt<float>(*column_, row), out);
      break;
    case TypeId::kDouble:
      AppendNumber(*type_, NumberAt<double>(*column_, row), out);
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
      out += StringAt(*column_, row);
      break;
    case TypeId::kStruct:
    case TypeId::kVariant:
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
