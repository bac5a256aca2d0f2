#include "stream/format/cells.h"

#include <algorithm>
#include <array>
#include <optional>

#include "base/iso8601.h"
#include "base/text.h"

namespace calve {
namespace {

bool IsDigit(char c) { return c >= '0' && c <= '9'; }

bool TakePrefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

std::string_view TakeDigits(std::string_view& text) {
  const std::string_view digits(text.begin(), std::ranges::find_if_not(text, IsDigit));
  text.remove_prefix(digits.size());
  return digits;
}

// The number in JSON's spelling, if `text` is one with this decimal mark and the other mark between its thousands.
std::optional<std::string> AsNumber(std::string_view text, bool decimal_comma) {
  std::string out = TakePrefix(text, "-") ? "-" : "";
  const std::string_view lead = TakeDigits(text);
  out += lead;
  const auto take_separator = [&] {
    return TakePrefix(text, decimal_comma ? "." : ",") || TakePrefix(text, "\u00A0") || TakePrefix(text, "\u202F");
  };
  while (take_separator()) {
    const std::string_view group = TakeDigits(text);
    if (group.size() != 3 || lead.empty() || lead.size() > 3 || lead.front() == '0') return std::nullopt;
    out += group;
  }
  if (TakePrefix(text, decimal_comma ? "," : ".")) {
    out += lead.empty() && !decimal_comma ? "0." : ".";
  }
  if (text.contains('.')) return std::nullopt;
  out += text;
  return IsJsonNumber(out) ? std::optional(std::move(out)) : std::nullopt;
}

// " 9:05", " 09:05:30.5" or " 9:05 PM" as the rest of an ISO 8601 timestamp.
std::string IsoTime(std::string_view text) {
  if (!TakePrefix(text, " ") && !TakePrefix(text, "T")) return std::string(text);
  const std::string_view digits = TakeDigits(text);
  int64_t hour = digits.size() <= 2 ? ParseInteger(digits).value_or(99) : 99;
  const std::string half = ToUpper(text.substr(text.size() - std::min<size_t>(text.size(), 2)));
  if ((half == "AM" || half == "PM") && hour >= 1 && hour <= 12) {
    hour = (hour % 12) + (half == "PM" ? 12 : 0);
    text = Trim(text.substr(0, text.size() - 2));
  }
  return Format("T{:02}{}", hour, text);
}

// The date or timestamp in ISO 8601, if `text` is one with a four-digit year, first or last.
std::optional<std::string> AsDate(std::string_view text, bool day_first) {
  std::array<std::string_view, 3> parts{TakeDigits(text)};
  const std::string_view mark = text.substr(0, 1);
  if (mark != "/" && mark != "." && mark != "-") return std::nullopt;
  for (const size_t i : {1, 2}) {
    if (!TakePrefix(text, mark)) return std::nullopt;
    parts[i] = TakeDigits(text);
  }
  if (parts[0].size() != 4) parts = {parts[2], parts[day_first ? 1 : 0], parts[day_first ? 0 : 1]};
  if (parts[0].size() != 4 || parts[1].empty() || parts[2].empty()) return std::nullopt;
  std::string iso = Format("{}-{:0>2}-{:0>2}{}", parts[0], parts[1], parts[2], IsoTime(text));
  return ParseDateTime(iso) ? std::optional(std::move(iso)) : std::nullopt;
}

// Two readings of a cell, each absent if the cell cannot be read that way.
struct Readings {
  std::optional<std::string> first;
  std::optional<std::string> second;

  bool any() const { return first || second; }

  // `prefer_first` is absent if the style is unknown.
  Scalar Choose(DatumKind kind, std::optional<bool> prefer_first, DatumKind doubt, std::string& scratch) const {
    if (!prefer_first && first && second && first != second) return {.kind = doubt};
    const std::optional<std::string>& chosen = prefer_first.value_or(first.has_value()) ? first : second;
    if (!chosen) return {.kind = DatumKind::kString};
    scratch = *chosen;
    return {.kind = kind, .text = scratch};
  }
};

// Such as 192.168.100.200, which also fits the pattern of a number with points between its thousands.
bool IsNetworkAddress(std::string_view text) {
  if (std::ranges::count(text, '.') != 3) return false;
  return std::ranges::all_of(Split(text, '.'), [](const std::string& part) {
    return ParseInteger(part).value_or(256) < 256 && IsDigit(part.front()) && (part.size() == 1 || part.front() != '0');
  });
}

Readings NumberReadings(std::string_view text, DecimalMark mark) {
  const bool may_be_comma = mark == DecimalMark::kComma || (mark != DecimalMark::kPoint && !IsNetworkAddress(text));
  return {AsNumber(text, false), may_be_comma ? AsNumber(text, true) : std::nullopt};
}

Readings DateReadings(std::string_view text) { return {AsDate(text, true), AsDate(text, false)}; }

Scalar ReadLocalSpelling(std::string_view text, CellStyle style, std::string& scratch) {
  if (const Readings number = NumberReadings(text, style.decimal); number.any()) {
    std::optional<bool> point;
    if (number.first && number.second &&
        (style.decimal == DecimalMark::kPoint || style.decimal == DecimalMark::kComma)) {
      point = style.decimal == DecimalMark::kPoint;
    }
    return number.Choose(DatumKind::kNumber, point, DatumKind::kAmbiguousNumber, scratch);
  }
  const std::optional<bool> day_first =
      style.dates == DateOrder::kUnknown ? std::nullopt : std::optional(style.dates == DateOrder::kDayFirst);
  return DateReadings(text).Choose(DatumKind::kString, day_first, DatumKind::kAmbiguousDate, scratch);
}

Scalar ReadTrimmed(std::string_view text, CellStyle style, std::string& scratch) {
  if (!IsDigit(text.front()) && text.front() != '-' && text.front() != '.') {
    if (text.size() == 4 && ToLower(text) == "true") return {.kind = DatumKind::kBoolean, .text = "true"};
    if (text.size() == 5 && ToLower(text) == "false") return {.kind = DatumKind::kBoolean, .text = "false"};
    return {.kind = DatumKind::kString, .text = text};
  }
  // What starts as ISO 8601 with a T needs no closer look.
  if (text.size() > 10 && text[10] == 'T' && text[4] == '-') return {.kind = DatumKind::kString, .text = text};
  const bool point_is_decimal = style.decimal == DecimalMark::kPoint || style.decimal == DecimalMark::kUnknown;
  if (IsJsonNumber(text) && (point_is_decimal || !text.contains('.')))
    return {.kind = DatumKind::kNumber, .text = text};
  if (ParseDateTime(text)) return {.kind = DatumKind::kString, .text = text};
  return ReadLocalSpelling(text, style, scratch);
}

}  // namespace

Scalar ReadCell(std::string_view cell, CellStyle style, std::string& scratch) {
  const std::string_view text = cell.front() > ' ' && cell.back() > ' ' ? cell : Trim(cell);
  Scalar scalar = text.empty() ? Scalar{.kind = DatumKind::kBlank} : ReadTrimmed(text, style, scratch);
  if (scalar.text.empty()) scalar.text = text;
  scalar.spelling = cell;
  return scalar;
}

CellStyle StyleShownBy(std::string_view cell) {
  CellStyle style;
  cell = Trim(cell);
  if (cell.empty() || cell.size() > 40 || (!IsDigit(cell.front()) && cell.front() != '-')) return style;
  const Readings number = NumberReadings(cell, DecimalMark::kUnknown);
  if (number.first.has_value() != number.second.has_value()) {
    style.decimal = number.first ? DecimalMark::kPoint : DecimalMark::kComma;
  }
  const Readings date = DateReadings(cell);
  if (date.first.has_value() != date.second.has_value()) {
    style.dates = date.first ? DateOrder::kDayFirst : DateOrder::kMonthFirst;
  }
  return style;
}

bool IsJsonNumber(std::string_view text) {
  const char* at = text.begin();
  const auto take = [&](char c) {
    const bool is_next = at != text.end() && *at == c;
    at += is_next ? 1 : 0;
    return is_next;
  };
  const auto digits = [&] {
    const char* start = at;
    while (at != text.end() && *at >= '0' && *at <= '9') ++at;
    return at != start;
  };
  take('-');
  if (!take('0') && !digits()) return false;
  if (take('.') && !digits()) return false;
  if (take('e') || take('E')) {
    if (!take('+')) take('-');
    if (!digits()) return false;
  }
  return at == text.end();
}

}  // namespace calve
