#include "stream/cdc/unscaled.h"

#include <arrow/util/base64.h>

#include <ranges>
#include <vector>

#include "base/text.h"

namespace calve {
namespace {

std::string DigitsOf(std::string_view magnitude) {
  constexpr uint64_t kBase = 1'000'000'000'000'000;
  std::vector<uint64_t> limbs = {0};
  for (const char byte : magnitude) {
    uint64_t carry = static_cast<uint8_t>(byte);
    for (uint64_t& limb : limbs) {
      carry += limb << 8;
      limb = carry % kBase;
      carry /= kBase;
    }
    if (carry > 0) limbs.push_back(carry);
  }
  std::string digits = std::to_string(limbs.back());
  for (const uint64_t limb : limbs | std::views::reverse | std::views::drop(1)) digits += Format("{:015}", limb);
  return digits;
}

}  // namespace

std::optional<std::string> FromBase64(std::string_view text) {
  arrow::Result<std::string> bytes = arrow::util::base64_decode(text);
  if (!bytes.ok()) return std::nullopt;
  return std::move(bytes).ValueUnsafe();
}

std::optional<std::string> UnscaledToText(std::string_view base64, int64_t scale) {
  constexpr int64_t kMostDigits = 150'000;  // PostgreSQL's are the longest, with 147,455.
  constexpr size_t kMostBytes = 62'500;
  std::optional<std::string> bytes = FromBase64(base64);
  if (!bytes || bytes->empty() || bytes->size() > kMostBytes || scale < -kMostDigits || scale > kMostDigits) {
    return std::nullopt;
  }
  const bool is_negative = static_cast<uint8_t>(bytes->front()) >= 0x80;
  if (is_negative) {
    unsigned carry = 1;
    for (char& byte : *bytes | std::views::reverse) {
      carry += static_cast<uint8_t>(~byte);
      byte = static_cast<char>(carry);
      carry >>= 8;
    }
  }
  std::string text = DigitsOf(*bytes);
  if (scale < 0 && text != "0") text.append(-scale, '0');
  if (scale > 0) {
    if (std::ssize(text) <= scale) text.insert(0, scale + 1 - text.size(), '0');
    text.insert(text.size() - scale, 1, '.');
  }
  return is_negative ? "-" + text : text;
}

}  // namespace calve
