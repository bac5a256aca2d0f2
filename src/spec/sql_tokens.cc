#include "spec/sql_tokens.h"

#include <algorithm>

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

}  // namespace

bool SqlToken::Is(std::string_view spelling) const {
  return (kind == Kind::kWord || kind == Kind::kSymbol) && text.size() == spelling.size() && ToUpper(text) == spelling;
}

SqlTokens::SqlTokens(std::string_view text) : text_(text) {
  if (!IsUtf8(text)) Fail(ErrorKind::kUsage, "{} is not valid UTF-8", Quote(text));
  for (size_t at = 0; (at = text.find_first_not_of(kSqlSpaces, at)) != std::string_view::npos;) {
    tokens_.push_back(Scan(at));
  }
  tokens_.push_back({.offset = text.size()});
}

SqlToken SqlTokens::Scan(size_t& at) const {
  SqlToken token{.offset = at};
  const char first = text_[at];
  if (first == '\'' || first == '"' || first == '`') {
    token.kind = first == '\'' ? SqlToken::Kind::kString : SqlToken::Kind::kQuotedName;
    while (true) {
      const size_t close = text_.find(first, at + 1);
      if (close == std::string::npos) FailAt(token, "a quote is not closed");
      token.text.append(text_, at + 1, close - at - 1);
      at = close + 1;
      if (text_[at] != first) return token;
      token.text += first;
    }
  }
  if (IsSqlDigit(first)) {
    token.kind = SqlToken::Kind::kNumber;
    at = EndOfSqlNumber(text_, at);
  } else if (IsSqlWordByte(first)) {
    token.kind = SqlToken::Kind::kWord;
    while (IsSqlWordByte(text_[at])) ++at;
  } else {
    token.kind = SqlToken::Kind::kSymbol;
    const std::string_view pair = std::string_view(text_).substr(at, 2);
    at += pair == "<=" || pair == ">=" || pair == "<>" || pair == "!=" ? 2 : 1;
  }
  token.text = text_.substr(token.offset, at - token.offset);
  return token;
}

const SqlToken& SqlTokens::Peek(size_t ahead) const { return tokens_[std::min(next_ + ahead, tokens_.size() - 1)]; }

const SqlToken& SqlTokens::Take() { return tokens_[std::min(next_++, tokens_.size() - 1)]; }

bool SqlTokens::TakeIf(std::string_view spelling) {
  if (!Peek().Is(spelling)) return false;
  Take();
  return true;
}

void SqlTokens::Expect(std::string_view spelling) {
  if (!TakeIf(spelling)) FailAt(Peek(), Format("expected {}", Quote(spelling)));
}

void SqlTokens::ExpectEnd() const {
  if (Peek().kind != SqlToken::Kind::kEnd) FailAt(Peek(), Format("did not expect {}", Quote(Peek().text)));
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
  if (token.offset == text_.size()) Fail(ErrorKind::kUsage, "{} at the end of {}", problem, Quote(text_));
  const std::string_view text = text_;
  const auto before = std::ranges::count_if(text.substr(0, token.offset), [](char c) { return (c & 0xC0) != 0x80; });
  Fail(ErrorKind::kUsage, "{} at character {}: {}", problem, before + 1, Quote(text.substr(token.offset)));
}

std::string SqlName(std::string_view name) {
  if (!name.empty() && !IsSqlDigit(name.front()) && std::ranges::all_of(name, IsSqlWordByte)) return std::string(name);
  std::string quoted = "`";
  for (const char c : name) quoted.append(c == '`' ? 2 : 1, c);
  return quoted + '`';
}

}  // namespace calve
