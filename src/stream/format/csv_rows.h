#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "stream/format/input_format.h"

namespace calve {

struct CsvCell {
  std::string_view text;  // Without its quotes.
  bool quoted = false;
  bool has_doubled_quotes = false;

  // The value: `text`, or else `scratch`.
  std::string_view Value(char quote, std::string& scratch) const;
};

enum class CsvFault : uint8_t { kNone, kOpenQuote, kTextAfterQuote };

struct CsvRow {
  std::vector<CsvCell> cells;
  std::string_view text;  // Without its line ending.
  size_t bytes = 0;       // With it.
  int64_t lines = 0;
  CsvFault fault = CsvFault::kNone;

  bool is_terminated() const { return bytes > text.size(); }

  // A blank line, or delimiters alone.
  bool is_empty() const;
};

// Reads the row at the start of `text`. It ends at CR, LF or CRLF. A quote opens a cell only at its start, spaces
// aside.
void SplitCsvRow(std::string_view text, const CsvDialect& dialect, CsvRow& row);

// CR, LF and CRLF each count once.
int64_t CountLineEnds(std::string_view text);

}  // namespace calve
