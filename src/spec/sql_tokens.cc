#include "spec/sql_tokens.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/error.h"
#include "base/limits.h"

namespace calve {
namespace {

constexpr std::string_view kSqlSpaces = " \t\r\n";

bool IsSqlDigit(char c) { return c >= '0' && c <= '9'; }

bool IsSqlWordByte(char c) {
  return IsSqlDigit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' ||
         static_cast<unsigned char>(c) >= 0x80;
}

// Letters that touch a number stay in it, so that "12ab" is one bad number and not two tokens.
size_t EndOfSqlNumber(std::string_view text, size_t at) {
  for (; at < text.size(); ++at) {
    const bool exponent_sign = (text[at] == '+' || text[at] == '-') && (text[at - 1] == 'e' || text[at - 1] == 'E');
    if (!IsSqlWordByte(text[at]) && text[at] != '.' && !exponent_sign) break;
  }
  return at;
}

// The character of a backslash escape that starts at `at`, which moves past it.
char TakeSqlEscape(std::string_view text, size_t& at) {
  const char letter = text[at + 1];
  at += 2;
  if (const auto byte = FromHex(text.substr(at, 2)); letter == 'x' && byte && !byte->empty()) {
    at += 2;
    return byte->front();
  }
  const size_t known = std::string_view("bfnrt").find(letter);
  return known == std::string_view::npos ? letter : std::string_view("\b\f\n\r\t")[known];
}

SqlToken UnclosedSqlToken(std::string_view text, size_t start) {
  return {.kind = SqlToken::Kind::kUnclosed, .offset = start, .end = text.size()};
}

// `quote` is the place of the opening quote: past `start` if an E asks for backslash escapes.
SqlToken ScanSqlQuoted(std::string_view text, size_t start, size_t quote) {
  const char mark = text[quote];
  SqlToken token{.kind = mark == '\'' ? SqlToken::Kind::kString : SqlToken::Kind::kQuotedName, .offset = start};
  for (size_t at = quote + 1; at < text.size();) {
    const bool has_next = at + 1 < text.size();
    if (text[at] == '\\' && quote > start && has_next) {
      token.text += TakeSqlEscape(text, at);
    } else if (text[at] != mark || (has_next && text[at + 1] == mark)) {
      token.text += text[at];
      at += text[at] == mark ? 2 : 1;
    } else {
      token.end = at + 1;
      return token;
    }
  }
  return UnclosedSqlToken(text, start);
}

SqlToken SqlSpan(SqlToken::Kind kind, std::string_view text, size_t start, size_t end) {
  return {.kind = kind, .text = std::string(text.substr(start, end - start)), .offset = start, .end = end};
}

size_t EndOfSqlWord(std::string_view text, size_t at) {
  while (at < text.size() && IsSqlWordByte(text[at])) ++at;
  return at;
}

SqlToken ScanSqlToken(std::string_view text, size_t at) {
  const char first = text[at];
  if (first == '\'' || first == '"' || first == '`') return ScanSqlQuoted(text, at, at);
  if (IsSqlDigit(first)) return SqlSpan(SqlToken::Kind::kNumber, text, at, EndOfSqlNumber(text, at));
  if (IsSqlWordByte(first)) return SqlSpan(SqlToken::Kind::kWord, text, at, EndOfSqlWord(text, at));
  const std::string_view pair = text.substr(at, 2);
  const bool is_pair = pair == "<=" || pair == ">=" || pair == "<>" || pair == "!=";
  return SqlSpan(SqlToken::Kind::kSymbol, text, at, at + (is_pair ? 2 : 1));
}

SqlToken ScanSqlBlockComment(std::string_view text, size_t start) {
  int depth = 0;
  for (size_t at = start; at < text.size();) {
    const std::string_view pair = text.substr(at, 2);
    at += pair == "/*" || pair == "*/" ? 2 : 1;
    if (pair == "/*") ++depth;
    if (pair == "*/" && --depth == 0) return SqlSpan(SqlToken::Kind::kComment, text, start, at);
  }
  return UnclosedSqlToken(text, start);
}

// $$text$$ or $tag$text$tag$; anything else that starts with a dollar is that symbol.
SqlToken ScanSqlDollar(std::string_view text, size_t start) {
  const size_t second = EndOfSqlWord(text, start + 1);
  if (second == text.size() || text[second] != '$' || IsSqlDigit(text[start + 1])) return ScanSqlToken(text, start);
  const std::string_view fence = text.substr(start, second + 1 - start);
  const size_t close = text.find(fence, second + 1);
  if (close == std::string_view::npos) return UnclosedSqlToken(text, start);
  SqlToken token = SqlSpan(SqlToken::Kind::kString, text, second + 1, close);
  token.offset = start;
  token.end = close + fence.size();
  return token;
}

// Text copied from a page has no-break spaces, and files that were joined have byte order marks within.
constexpr auto kScriptSpaces = std::to_array<std::string_view>({"\xC2\xA0", "\xEF\xBB\xBF"});

// 0 if there is none at the start.
size_t LengthOfScriptSpace(std::string_view text) {
  for (const std::string_view space : kScriptSpaces) {
    if (text.starts_with(space)) return space.size();
  }
  return !text.empty() && std::string_view(" \t\r\n\f\v").contains(text.front()) ? 1 : 0;
}

SqlToken ScanScriptWord(std::string_view text, size_t start) {
  size_t end = start;
  while (end < text.size() && (IsSqlWordByte(text[end]) || text[end] == '$') &&
         LengthOfScriptSpace(text.substr(end)) == 0) {
    ++end;
  }
  return SqlSpan(SqlToken::Kind::kWord, text, start, end);
}

}  // namespace

SqlToken ScanScriptToken(std::string_view text, size_t at) {
  at = std::min(at, text.size());
  while (const size_t length = LengthOfScriptSpace(text.substr(at))) at += length;
  if (at == text.size()) return {.offset = at, .end = at};
  const std::string_view pair = text.substr(at, 2);
  if (pair == "--") {
    return SqlSpan(SqlToken::Kind::kComment, text, at, std::min(text.find_first_of("\r\n", at), text.size()));
  }
  if (pair == "/*") return ScanSqlBlockComment(text, at);
  if (pair == "E'" || pair == "e'") return ScanSqlQuoted(text, at, at + 1);
  if (text[at] == '$') return ScanSqlDollar(text, at);
  if (pair == "=>" || pair == "::" || pair == ":=" || pair == "->") {
    return SqlSpan(SqlToken::Kind::kSymbol, text, at, at + 2);
  }
  if (IsSqlWordByte(text[at]) && !IsSqlDigit(text[at])) return ScanScriptWord(text, at);
  SqlToken token = ScanSqlToken(text, at);
  if (token.kind != SqlToken::Kind::kNumber) return token;
  size_t end = at;
  while (end < token.end && LengthOfScriptSpace(text.substr(end)) == 0) ++end;
  return SqlSpan(token.kind, text, at, end);
}

bool SqlToken::Is(std::string_view spelling) const {
  return (kind == Kind::kWord || kind == Kind::kSymbol) && text.size() == spelling.size() && ToUpper(text) == spelling;
}

SqlTokens::SqlTokens(std::string_view text) : text_(text) {
  if (!IsUtf8(text)) Fail(ErrorKind::kUsage, "{} is not valid UTF-8", Quote(text));
  for (size_t at = 0; (at = text.find_first_not_of(kSqlSpaces, at)) != std::string_view::npos;) {
    const SqlToken& token = tokens_.emplace_back(ScanSqlToken(text, at));
    if (token.kind == SqlToken::Kind::kUnclosed) FailAt(token, "a quote is not closed");
    at = token.end;
  }
  tokens_.push_back({.offset = text.size(), .end = text.size()});
}

SqlTokens::SqlTokens(std::string_view text, Failure fail) : text_(text), fail_(std::move(fail)) {
  for (size_t at = 0; tokens_.empty() || tokens_.back().kind != SqlToken::Kind::kEnd;) {
    SqlToken token = ScanScriptToken(text, at);
    at = token.end;
    if (token.kind == SqlToken::Kind::kUnclosed) {
      FailAt(token, text[token.offset] == '/' ? "this comment is not closed" : "this quote is not closed");
    }
    if (token.kind != SqlToken::Kind::kComment && !IsUtf8(text.substr(token.offset, at - token.offset)))
      FailAt(token, "this is not valid UTF-8");
    // The engine would take it for the end of the statement, and run what stands before it.
    if (text.substr(token.offset, at - token.offset).contains('\0')) FailAt(token, "this holds a NUL byte");
    if (token.kind != SqlToken::Kind::kComment) tokens_.push_back(std::move(token));
  }
}

const SqlToken& SqlTokens::Peek(size_t ahead) const { return tokens_[std::min(next_ + ahead, tokens_.size() - 1)]; }

const SqlToken& SqlTokens::Take() { return tokens_[std::min(next_++, tokens_.size() - 1)]; }

bool SqlTokens::TakeIf(std::string_view spelling) {
  if (!Peek().Is(spelling)) return false;
  Take();
  return true;
}

bool SqlTokens::TakeWords(std::initializer_list<std::string_view> spellings) {
  size_t ahead = 0;
  for (const std::string_view spelling : spellings) {
    if (!Peek(ahead++).Is(spelling)) return false;
  }
  next_ += ahead;
  return true;
}

void SqlTokens::Expect(std::string_view spelling) {
  if (!TakeIf(spelling)) FailAt(Peek(), Format("expected {}", Quote(spelling)));
}

void SqlTokens::ExpectEnd() const {
  // In a statement it may be a secret.
  if (!at_end()) FailAt(Peek(), fail_ ? "expected the end of the statement" : "did not expect " + Quote(Peek().text));
}

std::string SqlTokens::TakeName(std::string_view what) {
  const SqlToken& token = Take();
  if ((token.kind != SqlToken::Kind::kWord && token.kind != SqlToken::Kind::kQuotedName) || token.text.empty()) {
    FailAt(token, Format("expected {}", what));
  }
  return token.text;
}

std::string SqlTokens::TakeString(std::string_view what) {
  const SqlToken& token = Take();
  if (token.kind != SqlToken::Kind::kString) FailAt(token, Format("expected {} in single quotes", what));
  return token.text;
}

int32_t SqlTokens::TakeInteger(std::string_view what, int32_t least, int32_t most) {
  const SqlToken& token = Take();
  const std::optional<int64_t> number = ParseInteger(token.text);
  if (token.kind != SqlToken::Kind::kNumber || !number || *number < least || *number > most) {
    FailAt(token, Format("expected {} from {} to {}", what, least, most));
  }
  return static_cast<int32_t>(*number);
}

void SqlTokens::CheckDepth(int depth) const {
  const int32_t limit = ProcessLimits().nesting;
  if (depth > limit) FailAt(Peek(), Format("nesting is deeper than the limit of {} levels (--max-nesting)", limit));
}

void SqlTokens::FailAt(const SqlToken& token, std::string_view problem) const {
  if (fail_) fail_(token.offset, problem);
  if (token.offset == text_.size()) Fail(ErrorKind::kUsage, "{} at the end of {}", problem, Quote(text_));
  const std::string_view text = text_;
  const auto before = std::ranges::count_if(text.substr(0, token.offset), [](char c) { return (c & 0xC0) != 0x80; });
  Fail(ErrorKind::kUsage, "{} at character {}: {}", problem, before + 1, Quote(text.substr(token.offset)));
}

std::string SqlName(std::string_view name) {
  const bool is_word = !name.empty() && !IsSqlDigit(name.front()) && std::ranges::all_of(name, IsSqlWordByte);
  if (is_word && ScanScriptWord(name, 0).end == name.size()) return std::string(name);
  std::string quoted = "`";
  for (const char c : name) quoted.append(c == '`' ? 2 : 1, c);
  return quoted + '`';
}

}  // namespace calve
