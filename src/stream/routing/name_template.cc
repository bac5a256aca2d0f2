#include "stream/routing/name_template.h"

#include <algorithm>

#include "base/error.h"
#include "stream/dead_letters/letters.h"

namespace calve {
namespace {

constexpr size_t kLongestSlug = 100;
constexpr size_t kDigestDigits = 12;

bool IsNameLetter(char c) { return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9'); }

// Words of lower-case letters and digits, each joined to the next by one underscore or dot.
bool IsPlainValue(std::string_view value) {
  bool in_word = false;
  for (const char c : value) {
    if (!IsNameLetter(c) && (!in_word || (c != '_' && c != '.'))) return false;
    in_word = IsNameLetter(c);
  }
  return in_word && value.size() <= kLongestSlug;
}

bool EndsAsDigest(std::string_view value) {
  const std::string_view word = value.substr(value.find_last_of("_.") + 1);
  return word.size() == kDigestDigits && word.size() < value.size() && FromHex(word);
}

// The top of FNV-1a, after a last round that spreads the final bytes there.
std::string DigestOf(std::string_view value) {
  uint64_t hash = 0xCBF2'9CE4'8422'2325;
  for (const char c : value) hash = (hash ^ static_cast<uint8_t>(c)) * 0x100'0000'01B3;
  hash = (hash ^ (hash >> 32)) * 0x9E37'79B9'7F4A'7C15;
  return Format("{:016x}", hash).substr(0, kDigestDigits);
}

std::string SlugOf(std::string_view value) {
  std::string slug;
  for (const char c : ToLower(value.substr(0, kLongestSlug))) {
    if (IsNameLetter(c) || (!slug.empty() && slug.back() != '_')) slug += IsNameLetter(c) ? c : '_';
  }
  if (slug.empty()) slug = "x";
  return slug.ends_with('_') ? slug : slug + '_';
}

bool IsOfLetters(const TableName& name) { return ToLower(name.name).ends_with(LetterTableName({}).name); }

}  // namespace

NameTemplate::NameTemplate(const TableName& pattern) : space_(pattern.space) {
  const size_t at = pattern.name.find(kPlaceholder);
  if (at == std::string::npos || at != pattern.name.rfind(kPlaceholder) ||
      NamespaceToString(space_).contains(kPlaceholder)) {
    Fail(ErrorKind::kUsage,
         "with --route-by or --topic-pattern, the table's name needs one {{}} after the namespace, as in 'db.{{}}' or "
         "'db.events_{{}}', unlike {}",
         Quote(ToString(pattern)));
  }
  prefix_ = pattern.name.substr(0, at);
  suffix_ = pattern.name.substr(at + kPlaceholder.size());
  if (IsOfLetters(pattern)) Fail(ErrorKind::kUsage, "names like {} are for dead letters", Quote(ToString(pattern)));
}

TableName NameTemplate::Fill(std::string_view text) const {
  return {.space = space_, .name = Format("{}{}{}", prefix_, text, suffix_)};
}

TableName NameTemplate::TableFor(std::string_view value) const {
  if (IsPlainValue(value) && !EndsAsDigest(value)) {
    TableName name = Fill(Join(Split(value, '.'), "__"));
    if (!IsOfLetters(name)) return name;
  }
  return Fill(SlugOf(value) + DigestOf(value));
}

}  // namespace calve
