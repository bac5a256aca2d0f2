#include "stream/format/csv_rows.h"

#include <emmintrin.h>

#include <algorithm>
#include <bit>

#include "base/text.h"

namespace calve {
namespace {

// The first delimiter or line ending, or `end`. SSE2 is part of every x86-64.
inline const char* FindCellEnd(const char* at, const char* end, char delimiter) {
  // NOLINTBEGIN(portability-simd-intrinsics)
  for (; end - at >= 16; at += 16) {
    const __m128i block = _mm_loadu_si128(reinterpret_cast<const __m128i*>(at));
    const auto equal = [&](char c) { return _mm_cmpeq_epi8(block, _mm_set1_epi8(c)); };
    const unsigned hits = _mm_movemask_epi8(_mm_or_si128(equal(delimiter), _mm_or_si128(equal('\n'), equal('\r'))));
    if (hits != 0) return at + std::countr_zero(hits);
  }
  // NOLINTEND(portability-simd-intrinsics)
  while (at != end && *at != delimiter && *at != '\n' && *at != '\r') ++at;
  return at;
}

// `open` is the opening quote. Returns where the cell ends.
const char* ReadQuotedCell(const char* open, const char* end, char delimiter, CsvRow& row) {
  CsvCell& cell = row.cells.emplace_back(CsvCell{.quoted = true});
  const std::string_view rest(open + 1, end);
  size_t close = rest.find(*open);
  for (; close != std::string_view::npos && close + 1 < rest.size() && rest[close + 1] == *open;
       close = rest.find(*open, close + 2)) {
    cell.has_doubled_quotes = true;
  }
  cell.text = rest.substr(0, close);
  if (FindCellEnd(cell.text.begin(), cell.text.end(), '\n') != cell.text.end()) row.lines += CountLineEnds(cell.text);
  if (close == std::string_view::npos) {
    row.fault = CsvFault::kOpenQuote;
    return end;
  }
  const char* after = cell.text.end() + 1;
  const char* cell_end = FindCellEnd(after, end, delimiter);
  if (after != cell_end && !Trim({after, cell_end}).empty()) row.fault = CsvFault::kTextAfterQuote;
  return cell_end;
}

}  // namespace

std::string_view CsvCell::Value(char quote, std::string& scratch) const {
  if (!has_doubled_quotes) return text;
  scratch.clear();
  for (size_t at = 0; at < text.size(); at += text[at] == quote ? 2 : 1) scratch += text[at];
  return scratch;
}

bool CsvRow::is_empty() const {
  return std::ranges::all_of(cells, [](const CsvCell& cell) { return !cell.quoted && Trim(cell.text).empty(); });
}

void SplitCsvRow(std::string_view text, const CsvDialect& dialect, CsvRow& row) {
  row.cells.clear();
  row.lines = 0;
  row.fault = CsvFault::kNone;
  const char* at = text.begin();
  const char* end = text.end();
  for (;; ++at) {
    const char* first = at;
    while (first != end && *first == ' ' && dialect.delimiter != ' ') ++first;
    if (first != end && *first == dialect.quote) {
      at = ReadQuotedCell(first, end, dialect.delimiter, row);
    } else {
      const char* cell_end = FindCellEnd(first, end, dialect.delimiter);
      row.cells.emplace_back().text = {at, cell_end};
      at = cell_end;
    }
    if (at == end || *at != dialect.delimiter) break;
  }
  row.text = {text.begin(), at};
  row.bytes = row.text.size();
  if (at == end) return;
  ++row.lines;
  row.bytes += std::string_view(at, end).starts_with("\r\n") ? 2 : 1;
}

int64_t CountLineEnds(std::string_view text) {
  int64_t count = 0;
  char before = 0;
  for (const char c : text) {
    count += c == '\r' || (c == '\n' && before != '\r') ? 1 : 0;
    before = c;
  }
  return count;
}

}  // namespace calve
