#include "stream/cdc/value_writer.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/iso8601.h"
#include "data/output/json_text.h"
#include "spec/value_codec.h"
#include "stream/cdc/time_counts.h"
#include "stream/cdc/unscaled.h"
#include "stream/format/cells.h"

namespace calve {
namespace {

bool IsZoned(TypeId id) { return id == TypeId::kTimestampTz || id == TypeId::kTimestampTzNs; }
bool IsInstant(TypeId id) { return IsZoned(id) || id == TypeId::kTimestamp || id == TypeId::kTimestampNs; }

Wire CountWireOf(TypeId id) {
  if (id == TypeId::kDate) return Wire::kDays;
  if (id == TypeId::kTime) return Wire::kTime;
  return IsInstant(id) ? Wire::kTimestamp : Wire::kPlain;
}

// `text` is UTF-8.
std::optional<std::string> Latin1Bytes(std::string_view text) {
  std::string bytes;
  for (size_t at = 0; at < text.size(); ++at) {
    const auto lead = static_cast<uint8_t>(text[at]);
    if (lead > 0xC3) return std::nullopt;
    bytes += static_cast<char>(lead < 0x80 ? lead : (lead << 6) | (text[++at] & 0x3F));
  }
  return bytes;
}

// Java may print more digits than a float needs, which would be taken for a double's.
std::string ShortestFloat(std::string_view number) {
  float value = 0;
  if (std::from_chars(number.begin(), number.end(), value).ec != std::errc()) return std::string(number);
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.begin(), text.end(), value, std::chars_format::scientific).ptr};
}

// Such as 5, 5.0 or 5e3.
std::optional<int64_t> ParseCount(std::string_view number) {
  const std::optional<Int128> count = ParseDecimal(number, kMaxDecimalPrecision, 0);
  if (!count || *count != static_cast<int64_t>(*count)) return std::nullopt;
  return static_cast<int64_t>(*count);
}

bool IsVariableDecimal(const Datum& value) {
  return value.items.size() == 2 && value.Find("scale") != nullptr && value.Find("value") != nullptr;
}

}  // namespace

Verdict ValueWriter::WriteMember(std::string_view name, const Datum& value, const SourceType* type) {
  name_ = name;
  AppendJsonString(name, out_);
  out_ += ':';
  const Column& record = table_.columns.front();
  return Write(value, {.type = type, .column = ChildOf(&record, record.FindChild(name))});
}

const Column* ValueWriter::ChildOf(const Column* parent, int32_t position) const {
  if (position == Column::kNone) return nullptr;
  const Column& child = table_.columns[parent->children[position]];
  return child.rule.exists() ? &child : nullptr;
}

ValueWriter::Slot ValueWriter::PartOf(Slot whole, TypeId kind, int32_t position) const {
  return {.type = whole.type != nullptr && whole.type->field.type.id == kind ? &whole.type->parts[position] : nullptr,
          .column = whole.Is(kind) ? ChildOf(whole.column, position) : nullptr};
}

Verdict ValueWriter::Write(const Datum& value, Slot slot) {
  if (value.value.kind == DatumKind::kObject) return WriteObject(value, slot);
  if (value.value.kind == DatumKind::kArray) return WriteArray(value, slot);
  const bool is_null = value.value.kind == DatumKind::kNull;
  if (!is_null && slot.type != nullptr && slot.type->wire != Wire::kPlain) return WriteTyped(value.value, slot);
  if (!is_null && slot.column != nullptr) return WriteForColumn(value.value, slot);
  WriteAsItIs(value.value);
  return std::nullopt;
}

Verdict ValueWriter::WriteObject(const Datum& object, Slot slot) {
  const bool wants_number = slot.Is(TypeId::kDecimal) || slot.Is(TypeId::kDouble) || slot.Is(TypeId::kLong) ||
                            (slot.Is(TypeId::kString) && !slot.column->rule.json_text);
  if (slot.type != nullptr ? slot.type->wire == Wire::kVariableDecimal
                           : dialect_ == FormatKind::kDebezium && wants_number && IsVariableDecimal(object)) {
    return WriteUnscaled(object.TextOf("value"), ParseInteger(object.TextOf("scale")).value_or(INT64_MAX), slot);
  }
  out_ += '{';
  for (size_t index = 0; index < object.items.size(); ++index) {
    const Datum& item = object.items[index];
    Slot inner = PartOf(slot, TypeId::kMap, 1);
    if (slot.type != nullptr && slot.type->field.type.id == TypeId::kStruct)
      inner.type = slot.type->Find(item.key, index);
    if (slot.Is(TypeId::kStruct)) inner.column = ChildOf(slot.column, slot.column->FindChild(item.key));
    if (index > 0) out_ += ',';
    AppendJsonString(item.key, out_);
    out_ += ':';
    if (Verdict refusal = Write(item, inner)) return refusal;
  }
  out_ += '}';
  return std::nullopt;
}

Verdict ValueWriter::WriteArray(const Datum& array, Slot slot) {
  const Slot key = PartOf(slot, TypeId::kMap, 0);
  out_ += '[';
  for (const Datum& item : array.items) {
    if (&item != array.items.data()) out_ += ',';
    // Connect writes a map whose keys are not strings as an array of pairs.
    if ((key.type != nullptr || key.column != nullptr) && item.value.kind == DatumKind::kArray &&
        item.items.size() == 2) {
      has_respelled_ = true;
      out_ += R"({"key":)";
      if (Verdict refusal = Write(item.items[0], key)) return refusal;
      out_ += R"(,"value":)";
      if (Verdict refusal = Write(item.items[1], PartOf(slot, TypeId::kMap, 1))) return refusal;
      out_ += '}';
    } else if (Verdict refusal = Write(item, PartOf(slot, TypeId::kList, 0))) {
      return refusal;
    }
  }
  out_ += ']';
  return std::nullopt;
}

Verdict ValueWriter::WriteTyped(const Scalar& value, Slot slot) {
  const Wire wire = slot.type->wire;
  if (value.kind == DatumKind::kString) {
    if (wire == Wire::kBase64 || wire == Wire::kLatin1) return WriteBytes(value.text, wire, slot);
    if (wire == Wire::kDecimal) return WriteUnscaled(value.text, slot.type->scale, slot);
  }
  if (value.kind == DatumKind::kNumber && (wire == Wire::kDays || wire == Wire::kTime || wire == Wire::kTimestamp) &&
      !slot.Is(TypeId::kInt) && !slot.Is(TypeId::kLong)) {
    return WriteCount(value, wire, slot.type->unit_nanos, slot);
  }
  if (wire == Wire::kNumberText && slot.type->field.type.id == TypeId::kFloat && slot.Is(TypeId::kFloat)) {
    WriteNumber(ShortestFloat(value.text), slot);
  } else if (wire == Wire::kNumberText || (wire == Wire::kDecimal && value.kind == DatumKind::kNumber)) {
    WriteNumber(value.text, slot);
  } else if (wire == Wire::kFloat && value.kind == DatumKind::kNumber && slot.Is(TypeId::kFloat)) {
    out_ += ShortestFloat(value.text);
  } else {
    WriteAsItIs(value);
  }
  return std::nullopt;
}

Verdict ValueWriter::WriteForColumn(const Scalar& value, Slot slot) {
  const ColumnRule& rule = slot.column->rule;
  const Wire count = CountWireOf(rule.type());
  const bool is_string = value.kind == DatumKind::kString;
  if (count != Wire::kPlain && value.kind == DatumKind::kNumber && !rule.tentative) {
    return WriteCount(value, count, 0, slot);
  }
  if (is_string && slot.type == nullptr && !rule.tentative) {
    if (slot.Is(TypeId::kDecimal) && dialect_ == FormatKind::kDebezium) return WriteDecimalString(value.text, slot);
    if (slot.Is(TypeId::kBinary) || slot.Is(TypeId::kFixed)) {
      return WriteBytes(value.text, dialect_ == FormatKind::kCanal ? Wire::kLatin1 : Wire::kBase64, slot);
    }
  }
  if (is_string && count != Wire::kPlain) {
    WriteTimeText(value.text, rule.type());
  } else if (is_string && (rule.json_text || slot.Is(TypeId::kVariant)) && dialect_ != FormatKind::kMaxwell &&
             nlohmann::json::accept(value.text)) {
    has_respelled_ = true;
    out_ += value.text;
  } else {
    WriteAsItIs(value);
  }
  return std::nullopt;
}

Verdict ValueWriter::WriteDecimalString(std::string_view text, Slot slot) {
  DecimalEncoding encoding = table_.format.decimal_encoding;
  if (encoding == DecimalEncoding::kUnknown && !IsJsonNumber(text)) encoding = DecimalEncoding::kBase64;
  if (encoding == DecimalEncoding::kBase64) return WriteUnscaled(text, slot.column->rule.field.type.scale, slot);
  if (encoding == DecimalEncoding::kUnknown && FromBase64(text)) {
    return Refuse("column {}: {} could be a number or base64. --decimal-encoding text or base64 settles it",
                  Quote(name_), Quote(text));
  }
  WriteNumber(text, slot);
  return std::nullopt;
}

Verdict ValueWriter::WriteUnscaled(std::string_view base64, int64_t scale, Slot slot) {
  const std::optional<std::string> number = UnscaledToText(base64, scale);
  if (!number) return Refuse("column {}: {} is not a decimal in base64", Quote(name_), Quote(base64));
  WriteNumber(*number, slot);
  return std::nullopt;
}

Verdict ValueWriter::WriteBytes(std::string_view text, Wire wire, Slot slot) {
  if (slot.column == nullptr || slot.Is(TypeId::kString) || slot.Is(TypeId::kVariant)) {
    AppendJsonString(text, out_);
    return std::nullopt;
  }
  const std::optional<std::string> bytes = wire == Wire::kBase64 ? FromBase64(text) : Latin1Bytes(text);
  if (!bytes) {
    return Refuse("column {}: {} is not bytes in {}", Quote(name_), Quote(text),
                  wire == Wire::kBase64 ? "base64" : "Latin-1");
  }
  WriteRespelled(ToHex(*bytes));
  return std::nullopt;
}

// With a unit of 0, it is the user's or else the evident one.
Verdict ValueWriter::WriteCount(const Scalar& value, Wire wire, int64_t unit_nanos, Slot slot) {
  const std::optional<int64_t> count = ParseCount(value.text);
  if (count && unit_nanos == 0 && wire != Wire::kDays) {
    const auto& units = table_.format.time_units;
    auto given = units.empty() ? units.end() : units.find(MatchName(name_));
    if (given == units.end()) given = units.find("");
    const std::optional<int64_t> unit = given != units.end()  ? given->second
                                        : wire == Wire::kTime ? EvidentTimeUnit(*count)
                                                              : EvidentTimestampUnit(*count);
    if (!unit) {
      return Refuse("column {}: the unit of {} is not evident. --time-unit {} settles it, or ms or ns", Quote(name_),
                    value.text, ShellWord(Format("{}=us", name_)));
    }
    unit_nanos = *unit;
  }
  std::optional<std::string> text;
  if (count && wire == Wire::kDays && std::in_range<int32_t>(*count)) text = FormatDate(*count);
  if (count && wire == Wire::kTime) text = TimeText(*count, unit_nanos);
  if (count && wire == Wire::kTimestamp) text = TimestampText(*count, unit_nanos);
  if (!text)
    return Refuse("column {}: {} is no whole number in the range of a date or time", Quote(name_), Quote(value.text));
  const bool has_time_column = slot.column != nullptr && IsInstant(slot.column->rule.type());
  const bool is_zoned =
      has_time_column ? IsZoned(slot.column->rule.type()) : slot.type != nullptr && IsZoned(slot.type->field.type.id);
  if (wire == Wire::kTimestamp && is_zoned) *text += 'Z';
  WriteRespelled(*text);
  return std::nullopt;
}

void ValueWriter::WriteTimeText(std::string_view text, TypeId column) {
  if (text.starts_with("0000-00-00")) {  // MySQL's word for no date.
    has_respelled_ = true;
    out_ += "null";
  } else if (IsInstant(column) && (text == "infinity" || text == "-infinity")) {
    WriteRespelled(FormatTimestampMicros(text == "infinity" ? kInfiniteFuture : kInfinitePast) +
                   (IsZoned(column) ? "Z" : ""));
  } else if (!IsZoned(column) && text.ends_with('Z') && dialect_ == FormatKind::kDebezium) {
    WriteRespelled(text.substr(0, text.size() - 1));  // Its ISO types have this though they have no zone.
  } else {
    AppendJsonString(text, out_);
  }
}

void ValueWriter::WriteNumber(std::string_view text, Slot slot) {
  has_respelled_ = true;
  const bool is_text = slot.column == nullptr || (slot.Is(TypeId::kString) && !slot.column->rule.json_text);
  std::string_view number = text;  // Without the zeros of ZEROFILL.
  while (number.size() > 1 && number[0] == '0' && number[1] >= '0' && number[1] <= '9') number.remove_prefix(1);
  if (!is_text && IsJsonNumber(number)) {
    out_ += number;
  } else {
    AppendJsonString(text, out_);
  }
}

void ValueWriter::WriteAsItIs(const Scalar& value) {
  if (value.kind == DatumKind::kString) {
    AppendJsonString(value.text, out_);
  } else {
    out_ += value.kind == DatumKind::kNull ? "null" : value.text;
  }
}

void ValueWriter::WriteRespelled(std::string_view text) {
  has_respelled_ = true;
  AppendJsonString(text, out_);
}

}  // namespace calve
