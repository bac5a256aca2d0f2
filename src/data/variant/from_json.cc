#include <ankerl/unordered_dense.h>
#include <simdjson.h>

#include <algorithm>
#include <charconv>
#include <vector>

#include "base/error.h"
#include "data/variant.h"
#include "data/variant/encoding.h"
#include "spec/value_codec.h"

namespace calve {
namespace {

namespace ondemand = simdjson::ondemand;

// A number as JSON spells it.
struct JsonNumber {
  explicit JsonNumber(std::string_view text) {
    std::string_view rest = text;
    const auto take = [&](std::string_view marks) {
      if (rest.empty() || !marks.contains(rest.front())) return false;
      rest.remove_prefix(1);
      return true;
    };
    const auto digits = [&] {
      const size_t count = std::ranges::find_if(rest, [](char c) { return c < '0' || c > '9'; }) - rest.begin();
      if (count == 0) Reject(text);
      return TakeVariantBytes(rest, count);
    };
    negative = take("-");
    whole = digits();
    if (take(".")) fraction = digits();
    if (take("eE")) {
      constexpr int64_t kBeyondAnyText = int64_t{1} << 50;
      const bool down = rest.starts_with('-');
      take("+-");
      for (const char digit : digits()) exponent = std::min((exponent * 10) + (digit - '0'), kBeyondAnyText);
      if (down) exponent = -exponent;
    }
    if (!rest.empty() || (whole.size() > 1 && whole.front() == '0')) Reject(text);
  }

  [[noreturn]] static void Reject(std::string_view text) {
    Fail(ErrorKind::kInvalid, "not valid JSON ({} is not a number)", Quote(text));
  }

  // The digits without the zeros around them, and the power of ten of the last. Nothing for zero.
  std::pair<std::string, int64_t> Reduced() const {
    std::string digits = std::string(whole).append(fraction);
    const size_t first = digits.find_first_not_of('0');
    if (first == std::string::npos) return {};
    const size_t end = digits.find_last_not_of('0') + 1;
    return {digits.substr(first, end - first), exponent + std::ssize(whole) - static_cast<int64_t>(end)};
  }

  bool negative = false;
  std::string_view whole;
  std::string_view fraction;
  int64_t exponent = 0;
};

template <typename Number>
bool AppendIfItFits(VariantTag tag, Int128 integer, std::string& out) {
  const auto narrow = static_cast<Number>(integer);
  if (narrow != integer) return false;
  AppendVariantPrimitive(tag, {reinterpret_cast<const char*>(&narrow), sizeof narrow}, out);
  return true;
}

bool AppendExactNumber(std::string_view text, int64_t wanted_scale, bool negative, std::string& out) {
  if (wanted_scale > kMaxDecimalPrecision) return false;
  const auto scale = static_cast<int32_t>(std::max<int64_t>(wanted_scale, 0));
  const std::optional<Int128> unscaled = ParseDecimal(text, kMaxDecimalPrecision, scale);
  if (!unscaled || (negative && *unscaled == 0)) return false;  // Only a double has a negative zero.
  if (scale == 0 && (AppendIfItFits<int8_t>(VariantTag::kInt8, *unscaled, out) ||
                     AppendIfItFits<int16_t>(VariantTag::kInt16, *unscaled, out) ||
                     AppendIfItFits<int32_t>(VariantTag::kInt32, *unscaled, out) ||
                     AppendIfItFits<int64_t>(VariantTag::kInt64, *unscaled, out))) {
    return true;
  }
  const Int128 size = negative ? -*unscaled : *unscaled;
  const int32_t digits = size < PowerOfTen(9) ? 9 : (size < PowerOfTen(18) ? 18 : kMaxDecimalPrecision);
  AppendVariantDecimal(*unscaled, std::max(digits, scale), scale, out);
  return true;
}

void AppendNumberFromJson(std::string_view text, std::string& out) {
  const JsonNumber number(text);
  if (AppendExactNumber(text, std::ssize(number.fraction) - number.exponent, number.negative, out)) return;
  const auto reduced = number.Reduced();
  if (AppendExactNumber(text, -reduced.second, number.negative, out)) return;
  // A double will do if it prints as the same number.
  double real = 0;
  if (std::from_chars(text.begin(), text.end(), real).ec != std::errc() ||
      JsonNumber(Format("{}", real)).Reduced() != reduced) {
    Fail(ErrorKind::kInvalid, "a variant cannot hold the number {} exactly", Quote(text));
  }
  AppendVariantPrimitive(VariantTag::kDouble, {reinterpret_cast<const char*>(&real), sizeof real}, out);
}

// Keeps its buffers from one document to the next.
class VariantEncoder {
 public:
  VariantBytes Encode(std::string_view json) {
    // The brackets spare a scalar at the top its own code.
    text_.assign("[").append(json).append("]").reserve(json.size() + 2 + simdjson::SIMDJSON_PADDING);
    ids_.clear();
    names_.clear();
    items_.clear();
    out_.clear();
    ondemand::document document = parser_.iterate(text_.data(), text_.size(), text_.capacity());
    int values = 0;
    for (auto value : document.get_array()) {
      AppendValue(value.value(), 0);
      ++values;
    }
    if (values != 1 || !document.at_end()) Fail(ErrorKind::kInvalid, "not valid JSON (expected exactly one value)");
    return {.metadata = MakeVariantMetadata(names_), .value = out_};
  }

 private:
  void AppendValue(ondemand::value value, int depth) {
    switch (value.type().value()) {
      case ondemand::json_type::object:
        AppendObject(value.get_object(), depth + 1);
        break;
      case ondemand::json_type::array:
        AppendArray(value.get_array(), depth + 1);
        break;
      case ondemand::json_type::string:
        AppendVariantString(value.get_string(), out_);
        break;
      case ondemand::json_type::boolean:
        AppendVariantPrimitive(value.get_bool().value() ? VariantTag::kTrue : VariantTag::kFalse, {}, out_);
        break;
      case ondemand::json_type::number: {
        const std::string_view token = value.raw_json_token();
        AppendNumberFromJson(token.substr(0, token.find_last_not_of(" \t\r\n") + 1), out_);
        break;
      }
      default:
        if (!value.is_null().value()) throw simdjson::simdjson_error(simdjson::TAPE_ERROR);
        AppendVariantPrimitive(VariantTag::kNull, {}, out_);
    }
  }

  void AppendObject(ondemand::object object, int depth) {
    CheckVariantDepth(depth);
    const size_t start = out_.size();
    const size_t first = items_.size();
    for (ondemand::field field : object) {
      const std::string_view name = field.unescaped_key();
      const auto [entry, is_new] = ids_.try_emplace(name, names_.size());
      if (is_new) names_.push_back(name);
      items_.push_back({.offset = out_.size() - start, .id = entry->second, .name = name});
      AppendValue(field.value(), depth);
    }
    WrapVariantObject(std::span(items_).subspan(first), start, out_);
    items_.resize(first);
  }

  void AppendArray(ondemand::array array, int depth) {
    CheckVariantDepth(depth);
    const size_t start = out_.size();
    const size_t first = items_.size();
    for (auto element : array) {
      items_.push_back({.offset = out_.size() - start});
      AppendValue(element.value(), depth);
    }
    WrapVariantArray(std::span(items_).subspan(first), start, out_);
    items_.resize(first);
  }

  ondemand::parser parser_;
  std::string text_;
  ankerl::unordered_dense::map<std::string_view, uint32_t> ids_;
  std::vector<std::string_view> names_;
  std::vector<VariantItem> items_;  // Of every container that is open.
  std::string out_;
};

}  // namespace

VariantBytes VariantFromJson(std::string_view json) {
  constexpr size_t kLongestForKeptBuffers = 64 << 10;
  thread_local VariantEncoder kept;
  try {
    return json.size() <= kLongestForKeptBuffers ? kept.Encode(json) : VariantEncoder().Encode(json);
  } catch (const simdjson::simdjson_error& error) {
    Fail(ErrorKind::kInvalid, "not valid JSON ({})", error.what());
  }
}

}  // namespace calve
