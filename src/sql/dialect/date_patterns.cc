#include <algorithm>
#include <array>
#include <utility>

#include "base/text.h"
#include "sql/dialect/rewriter.h"

namespace calve {
namespace {

constexpr auto kPatternLetters = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"yyyy", "%Y"}, {"uuuu", "%Y"}, {"yy", "%y"}, {"MMMM", "%B"}, {"MMM", "%b"},    {"MM", "%m"},
    {"M", "%-m"},   {"dd", "%d"},   {"d", "%-d"}, {"DDD", "%j"},  {"EEEE", "%A"},   {"EEE", "%a"},
    {"E", "%a"},    {"HH", "%H"},   {"H", "%-H"}, {"hh", "%I"},   {"h", "%-I"},     {"mm", "%M"},
    {"m", "%-M"},   {"ss", "%S"},   {"s", "%-S"}, {"SSS", "%g"},  {"SSSSSS", "%f"}, {"a", "%p"},
});

bool IsPatternLetter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

}  // namespace

std::string StrftimePattern(const Rewriter& rewriter, TokenRange pattern) {
  const SqlToken& token = rewriter.At(pattern.begin);
  if (pattern.size() != 1 || token.kind != SqlToken::Kind::kString) {
    rewriter.FailAt(pattern.begin, "expected a constant pattern, such as 'yyyy-MM-dd'");
  }
  std::string out;
  bool is_quoted = false;
  for (std::string_view rest = token.text; !rest.empty();) {
    const char first = rest.front();
    size_t length = 1;
    if (rest.starts_with("''")) {
      out += first;
      length = 2;
    } else if (first == '\'') {
      is_quoted = !is_quoted;
    } else if (is_quoted || !IsPatternLetter(first)) {
      out.append(first == '%' ? 2 : 1, first);
    } else {
      const std::string_view letters = rest.substr(0, rest.find_first_not_of(first));
      const auto* known = std::ranges::find(kPatternLetters, letters, [](const auto& entry) { return entry.first; });
      if (known == kPatternLetters.end()) {
        rewriter.FailAt(pattern.begin, Format("{} in a date pattern is not supported. Use strftime", Quote(letters)));
      }
      out += known->second;
      length = letters.size();
    }
    rest.remove_prefix(length);
  }
  return SqlString(out);
}

}  // namespace calve
