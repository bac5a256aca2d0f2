#include "data/output/text_table.h"

#include <utf8proc.h>

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace calve {
namespace {

constexpr size_t kMostRowsHeld = 1000;
constexpr size_t kMostBytesHeld = size_t{4} << 20;
constexpr size_t kWidestColumn = 80;  // One long cell must not pad every line.

// Takes one character from the front. A byte that begins none is taken alone, and gives -1.
int32_t TakeCharacter(std::string_view& text) {
  int32_t character = -1;
  const auto length = utf8proc_iterate(reinterpret_cast<const uint8_t*>(text.data()), std::ssize(text), &character);
  text.remove_prefix(length > 0 ? length : 1);
  return length > 0 ? character : -1;
}

// Controls, line separators, and the marks that reorder the text after them.
bool SteersTerminal(int32_t c) {
  return c < 0x20 || (c >= 0x7F && c < 0xA0) || (c >= 0x2028 && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
}

bool IsPrintableAscii(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char c) { return c >= 0x20 && c < 0x7F; });
}

size_t DisplayWidth(std::string_view text) {
  if (IsPrintableAscii(text)) return text.size();
  size_t width = 0;
  while (!text.empty()) width += utf8proc_charwidth(TakeCharacter(text));
  return width;
}

}  // namespace

std::string Printable(std::string_view text) {
  if (IsPrintableAscii(text)) return std::string(text);
  std::string out;
  while (!text.empty()) {
    const std::string_view before = text;
    const int32_t character = TakeCharacter(text);
    if (!SteersTerminal(character)) {
      out += before.substr(0, before.size() - text.size());
    } else if (character == '\n' || character == '\t') {
      out += character == '\n' ? "\\n" : "\\t";
    } else {
      out += character < 0x80 ? "\\x" + ToHex(before.substr(0, 1)) : Format("\\u{:04x}", character);
    }
  }
  return out;
}

TextTable::TextTable(std::vector<Column> columns, ByteSink sink)
    : columns_(std::move(columns)), sink_(std::move(sink)) {}

void TextTable::AddRow(std::vector<std::string> cells) {
  for (std::string& cell : cells) {
    cell = Printable(cell);
    held_bytes_ += sizeof(std::string) + cell.size();
  }
  held_.push_back(std::move(cells));
  if (held_.size() >= kMostRowsHeld || held_bytes_ >= kMostBytesHeld) Flush();
}

void TextTable::Finish() { Flush(); }

void TextTable::Flush() {
  const bool is_first = widths_.empty();
  widths_.resize(columns_.size());
  for (const auto& row : held_) {
    for (size_t i = 0; i < row.size(); ++i)
      widths_[i] = std::max(widths_[i], std::min(DisplayWidth(row[i]), kWidestColumn));
  }
  if (is_first) AppendHeading();
  for (const auto& row : held_) AppendLine(row);
  sink_(text_);
  text_.clear();
  held_.clear();
  held_bytes_ = 0;
}

void TextTable::AppendHeading() {
  std::vector<std::string> titles;
  std::vector<std::string> rules;
  for (size_t i = 0; i < columns_.size(); ++i) {
    widths_[i] = std::max(widths_[i], DisplayWidth(titles.emplace_back(Printable(columns_[i].title))));
    rules.emplace_back(widths_[i], '-');
  }
  AppendLine(titles);
  AppendLine(rules);
}

void TextTable::AppendLine(const std::vector<std::string>& cells) {
  size_t owed = 0;  // Spaces are written only once something follows them.
  for (size_t i = 0; i < cells.size(); ++i) {
    const size_t padding = widths_[i] - std::min(widths_[i], DisplayWidth(cells[i]));
    if (columns_[i].align_right) owed += padding;
    if (!cells[i].empty()) text_.append(std::exchange(owed, 0), ' ') += cells[i];
    owed += 2 + (columns_[i].align_right ? 0 : padding);
  }
  text_ += '\n';
}

}  // namespace calve
