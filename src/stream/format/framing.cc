#include "stream/format/framing.h"

#include <algorithm>
#include <cstring>

#include "stream/format/csv_rows.h"

namespace calve {
namespace {

size_t ThroughLast(char c, std::string_view text) {
  const void* found = text.empty() ? nullptr : memrchr(text.data(), c, text.size());
  return found != nullptr ? static_cast<const char*>(found) - text.data() + 1 : 0;
}

size_t ThroughLastLineEnd(std::string_view text) {
  const size_t through_lf = ThroughLast('\n', text);
  return through_lf + ThroughLast('\r', text.substr(through_lf));
}

// Only rows with a quote in them need to be read.
size_t WholeCsvBytes(const CsvDialect& dialect, std::string_view text) {
  if (text.ends_with('\r')) text.remove_suffix(1);  // Its LF may be yet to come.
  CsvRow row;
  for (size_t at = 0;; at += row.bytes) {
    const size_t quote = dialect.quote ? text.find(*dialect.quote, at) : std::string_view::npos;
    at += ThroughLastLineEnd(text.substr(at, quote - at));
    if (quote == std::string_view::npos) return at;
    SplitCsvRow(text.substr(at), dialect, row);
    if (!row.is_terminated()) return at;
  }
}

size_t WholeJsonBytes(std::string_view text) {
  for (size_t at = 0;;) {
    const JsonSpan document = FindJsonDocument(text.substr(at));
    if (!document.is_whole) return at + document.begin;
    at += document.end;
  }
}

// The closing quote of the string that opens at `open`. A string cannot span lines, so one that is left open ends
// there.
size_t EndOfJsonString(std::string_view text, size_t open) {
  size_t at = open + 1;
  while (at < text.size() && text[at] != '"' && text[at] != '\n') at += text[at] == '\\' ? 2 : 1;
  return at < text.size() && text[at] == '\n' ? at - 1 : at;
}

}  // namespace

JsonSpan FindJsonDocument(std::string_view text) {
  const size_t begin = std::min(text.find_first_not_of(" \t\r\n[],"), text.size());
  if (begin < text.size() && text[begin] != '{') {
    const size_t end = text.find_first_of("\r\n{", begin);
    return {.begin = begin, .end = std::min(end, text.size()), .is_whole = end != std::string_view::npos};
  }
  int64_t depth = 0;
  char last = ',';
  for (size_t at = begin; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"') {
      at = EndOfJsonString(text, at);
    } else if (c == '{') {
      // No object may stand here, so the record before it was cut short.
      if (last != ':' && last != ',' && last != '[') return {.begin = begin, .end = at, .is_whole = true};
      ++depth;
    } else if (c == '}' && --depth == 0) {
      return {.begin = begin, .end = at + 1, .is_whole = true};
    }
    if (static_cast<unsigned char>(c) > ' ') last = c;
  }
  return {.begin = begin, .end = text.size()};
}

size_t WholeRecordBytes(const InputFormat& format, std::string_view text) {
  if (format.framing == Framing::kCsv) return WholeCsvBytes(format.dialect, text);
  if (format.framing == Framing::kJsonDocuments) return WholeJsonBytes(text);
  return ThroughLast(format.newline, text);
}

}  // namespace calve
