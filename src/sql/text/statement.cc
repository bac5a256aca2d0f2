#include "sql/text/statement.h"

#include <utf8proc.h>

#include <algorithm>

#include "base/error.h"
#include "data/output/text_table.h"
#include "sql/text/place.h"
#include "sql/text/secrets.h"

namespace calve {
namespace {

constexpr size_t kShownBefore = 70;
constexpr size_t kShownAfter = 40;

bool ContinuesCharacter(char c) { return (c & 0xC0) == 0x80; }

size_t StartOfCharacter(std::string_view text, size_t at) {
  while (at > 0 && at < text.size() && ContinuesCharacter(text[at])) --at;
  return at;
}

std::string ShownPart(std::string_view part) {
  std::string text(part);
  std::ranges::replace(text, '\t', ' ');
  return Printable(text);
}

size_t TerminalWidth(std::string_view text) {
  size_t width = 0;
  while (!text.empty()) {
    int32_t character = 0;
    const auto* bytes = reinterpret_cast<const uint8_t*>(text.data());  // NOLINT(*-reinterpret-cast)
    const ptrdiff_t length = utf8proc_iterate(bytes, std::ssize(text), &character);
    width += length > 0 ? utf8proc_charwidth(character) : 1;
    text.remove_prefix(std::max<ptrdiff_t>(length, 1));
  }
  return width;
}

}  // namespace

Statement Statement::Slice(size_t begin, size_t end) const {
  begin = std::min(begin, text.size());
  Statement part{.text = text.substr(begin, end - begin), .origin = origin, .line = line, .column = column};
  for (size_t i = 0; i < begin; ++i) {
    const char c = text[i];
    if (c == '\n' || (c == '\r' && text[i + 1] != '\n')) {
      ++part.line;
      part.column = 1;
    } else if (!ContinuesCharacter(c)) {
      ++part.column;
    }
  }
  return part;
}

void Statement::FailAt(size_t offset, std::string_view problem) const {
  throw Error(ErrorKind::kUsage, DescribeFault(*this, offset, problem));
}

std::string DescribeFault(const Statement& statement, size_t offset, std::string_view problem) {
  offset = std::min(offset, statement.text.size());
  const Statement place = statement.Slice(offset, offset);
  const std::string masked = WithoutSecrets(statement.text, &offset);
  const std::string_view text = masked;
  const size_t line_begin = text.substr(0, offset).find_last_of("\r\n") + 1;
  const size_t line_end = std::min(text.find_first_of("\r\n", offset), text.size());
  const size_t begin = StartOfCharacter(text, offset - std::min(offset - line_begin, kShownBefore));
  const size_t end = std::max(offset, StartOfCharacter(text, std::min(line_end, offset + kShownAfter)));
  const std::string before = (begin > line_begin ? "..." : "") + ShownPart(text.substr(begin, offset - begin));
  const std::string where = place.origin.empty() ? Format("line {}, column {}", place.line, place.column)
                                                 : Format("{}:{}:{}", place.origin, place.line, place.column);
  return Format("{}: {}\n  {}{}{}\n  {}^", where, problem, before, ShownPart(text.substr(offset, end - offset)),
                end < line_end ? "..." : "", std::string(TerminalWidth(before), ' '));
}

bool ShowsPlace(std::string_view message) { return message.contains("\n  ") && message.contains(" ^"); }

}  // namespace calve
