#include "sql/text/spark_text.h"

#include <charconv>
#include <cstdint>
#include <optional>

#include "sql/text/syntax.h"
#include "stream/format/encoding.h"

namespace calve {
namespace {

std::optional<uint32_t> SparkDigits(std::string_view text, size_t count, int base) {
  if (text.size() < count) return std::nullopt;
  uint32_t number = 0;
  const char* end = text.data() + count;
  return std::from_chars(text.data(), end, number, base).ptr == end ? std::optional(number) : std::nullopt;
}

// `rest` follows a backslash. Returns how much of it the escape takes.
size_t AppendSparkEscape(std::string_view rest, std::string& value) {
  const char letter = rest.front();
  const size_t digits = letter == 'u' ? 4 : 8;
  if (const auto code = SparkDigits(rest.substr(1), digits, 16); code && (letter == 'u' || letter == 'U')) {
    const auto low = rest.substr(1 + digits).starts_with("\\u") ? SparkDigits(rest.substr(3 + digits), 4, 16) : 0;
    const bool is_pair = *code >> 10 == 0x36 && low.value_or(0) >> 10 == 0x37;
    AppendUtf8(is_pair ? 0x10000 + ((*code & 0x3FF) << 10) + (low.value_or(0) & 0x3FF) : *code, value);
    return 1 + digits + (is_pair ? 6 : 0);
  }
  if (const auto octal = SparkDigits(rest, 3, 8); octal && *octal < 0x80) {
    value += static_cast<char>(*octal);
    return 3;
  }
  if (letter == '%' || letter == '_') value += '\\';  // Kept for LIKE.
  const size_t known = std::string_view("0bnrtZ").find(letter);
  value += known == std::string_view::npos ? letter : std::string_view("\0\b\n\r\t\x1A", 6)[known];
  return 1;
}

// The string whose opening quote is at `at`, which moves past it.
std::string TakeSparkString(const Statement& query, size_t& at, bool is_raw) {
  const std::string_view text = query.text;
  const size_t start = at++;
  std::string value;
  while (at < text.size()) {
    const char c = text[at++];
    const bool may_escape = !is_raw && at < text.size();
    if (c == '\\' && may_escape) {
      at += AppendSparkEscape(text.substr(at), value);
    } else if (c != text[start]) {
      value += c;
    } else if (may_escape && text[at] == c) {
      value += text[at++];
    } else {
      return value;
    }
  }
  query.FailAt(start, "this quote is not closed");
}

bool OpensSparkString(std::string_view text, size_t at) { return text[at] == '\'' || text[at] == '"'; }

}  // namespace

Statement FromSparkText(const Statement& query) {
  const std::string& text = query.text;
  Statement plain = query.Slice(0, 0);
  bool follows_like = false;
  size_t copied = 0;
  for (SqlToken token; (token = ScanScriptToken(text, copied)).kind != SqlToken::Kind::kEnd;) {
    const bool is_raw = token.Is("R") && token.end < text.size() && OpensSparkString(text, token.end);
    if (is_raw || OpensSparkString(text, token.offset)) {
      plain.text.append(text, copied, token.offset - copied);
      copied = is_raw ? token.end : token.offset;
      const std::string value = TakeSparkString(query, copied, is_raw);
      plain.text += SqlString(value);
      if (follows_like && value.contains('\\') && !ScanScriptToken(text, copied).Is("ESCAPE")) {
        plain.text += " ESCAPE '\\'";
      }
    } else {
      if (token.Is("[") && text.find_first_of("'\"", token.end) != ScanScriptToken(text, token.end).offset) {
        query.FailAt(token.offset, "Spark counts an array's elements from 0 and Calve from 1, so this is not read");
      }
      plain.text.append(text, copied, token.end - copied);
      copied = token.end;
    }
    follows_like = token.Is("LIKE") || token.Is("ILIKE");
  }
  return plain;
}

}  // namespace calve
