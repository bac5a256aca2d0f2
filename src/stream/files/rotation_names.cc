#include "stream/files/rotation_names.h"

#include <algorithm>

#include "base/text.h"

namespace calve {
namespace {

constexpr std::string_view kStampCharacters = "0123456789-_.T";

// A date has at least this many digits. A number in the middle of a name, as in part-0001.json, is not a rotation.
constexpr int kLeastDateDigits = 8;

bool HasCompressedName(std::string_view name) { return name.ends_with(".gz") || name.ends_with(".zst"); }

int64_t CountDigits(std::string_view text) {
  return std::ranges::count_if(text, [](char c) { return c >= '0' && c <= '9'; });
}

// The name without the number or date at its end, or the name itself.
std::string_view WithoutStamp(std::string_view name) {
  const size_t letters = name.find_last_not_of(kStampCharacters) + 1;
  const size_t mark = name.find_first_of(".-_", letters);
  return mark != std::string_view::npos && mark > 0 && CountDigits(name.substr(mark)) > 0 ? name.substr(0, mark) : name;
}

}  // namespace

std::vector<std::string> EarlierNames(std::string_view name) {
  std::vector<std::string> names;
  const std::string_view plain = HasCompressedName(name) ? name.substr(0, name.rfind('.')) : name;
  if (plain != name) names.emplace_back(plain);

  const std::string_view base = WithoutStamp(plain);
  if (base != plain) {
    const std::string_view stamp = plain.substr(base.size() + 1);
    // Rotation counts after a dot. batch-1 and batch-2 are files in their own right.
    const bool is_counted = stamp.size() <= 3 && plain[base.size()] == '.';
    const int64_t number = is_counted ? ParseInteger(stamp).value_or(0) : 0;
    for (int64_t earlier = number - 1; earlier >= 0; --earlier) {
      names.push_back(Format("{}{}", plain.substr(0, base.size() + 1), earlier));
      if (plain != name) names.push_back(Format("{}{}", names.back(), name.substr(plain.size())));
    }
    if (base.contains('.') || is_counted || CountDigits(stamp) >= kLeastDateDigits) names.emplace_back(base);
    return names;
  }

  const size_t dot = plain.rfind('.');
  const std::string_view stem = plain.substr(0, dot);
  const std::string_view undated = WithoutStamp(stem);
  if (dot != std::string_view::npos && CountDigits(stem.substr(undated.size())) >= kLeastDateDigits) {
    names.push_back(Format("{}{}", undated, plain.substr(dot)));
  }
  if (plain.ends_with(".old")) names.emplace_back(stem);
  return names;
}

}  // namespace calve
