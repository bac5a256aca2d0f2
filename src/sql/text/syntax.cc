#include "sql/text/syntax.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/error.h"
#include "spec/value_codec.h"

namespace calve {
namespace {

std::string Enclosed(std::string_view text, char quote) {
  std::string quoted(1, quote);
  for (const char c : text) quoted.append(c == quote ? 2 : 1, c);
  return quoted + quote;
}

bool IsTextToken(const SqlToken& token) {
  return token.kind == SqlToken::Kind::kString || token.kind == SqlToken::Kind::kQuotedName;
}

std::optional<Value> TakeLiteralValue(SqlTokens& tokens, const Type& type) {
  const bool is_bytes = type.id == TypeId::kBinary || type.id == TypeId::kFixed;
  const bool is_hex = tokens.TakeIf("X");
  const bool is_negative = tokens.TakeIf("-");
  if (tokens.Peek().kind == SqlToken::Kind::kWord && tokens.Peek(1).kind == SqlToken::Kind::kString) {
    const std::string word = ToUpper(tokens.Peek().text);
    if (word == "DATE" || word == "UUID" || word.starts_with("TIME")) tokens.Take();
  }
  const SqlToken& token = tokens.Take();
  if (token.kind == SqlToken::Kind::kNumber && !is_hex && !is_bytes) {
    return FromText(type, (is_negative ? "-" : "") + token.text);
  }
  if (is_negative || (is_hex && !is_bytes)) return std::nullopt;
  if (token.Is("TRUE") || token.Is("FALSE")) {
    return type.id == TypeId::kBoolean ? std::optional<Value>(token.Is("TRUE")) : std::nullopt;
  }
  if (token.kind != SqlToken::Kind::kString) return std::nullopt;
  return FromText(type, is_bytes && !is_hex ? ToHex(token.text) : token.text);
}

void AddHintOptions(const Statement& statement, const SqlToken& comment, std::vector<OptionsHint>& hints) {
  // Blanks keep the offsets those of the statement.
  const std::string text = std::string(comment.offset + 3, ' ') + comment.text.substr(3, comment.text.size() - 5);
  if (!ToUpper(comment.text).contains("OPTIONS")) return;
  SqlTokens tokens(text, [&](size_t offset, std::string_view problem) { statement.FailAt(offset, problem); });
  OptionsHint hint{.begin = comment.offset, .end = comment.end};
  while (!tokens.at_end()) {
    if (tokens.Take().Is("OPTIONS") && tokens.Peek().Is("(")) TakeOptions(tokens, hint.options);
  }
  if (!hint.options.values.empty()) hints.push_back(std::move(hint));
}

}  // namespace

SqlTokens TokensOf(const Statement& statement) {
  return {statement.text, [&statement](size_t offset, std::string_view problem) { statement.FailAt(offset, problem); }};
}

std::vector<std::string> TakeDottedName(SqlTokens& tokens, std::string_view what) {
  std::vector<std::string> parts = {tokens.TakeName(what)};
  while (tokens.TakeIf(".")) parts.push_back(tokens.TakeName(what));
  return parts;
}

std::vector<std::string> TakeNameList(SqlTokens& tokens) {
  std::vector<std::string> names;
  tokens.Expect("(");
  do {
    names.push_back(Join(TakeDottedName(tokens, "a column name"), "."));
  } while (tokens.TakeIf(","));
  tokens.Expect(")");
  return names;
}

Statement TakeUntil(SqlTokens& tokens, const Statement& statement, std::initializer_list<std::string_view> stops) {
  const size_t begin = tokens.Peek().offset;
  int brackets = 0;
  int cases = 0;
  for (bool after_dot = false; !tokens.at_end(); after_dot = tokens.Take().Is(".")) {
    const SqlToken& token = tokens.Peek();
    if (after_dot && token.is_name()) continue;
    const bool closes = token.Is(")") || token.Is("]") || token.Is("}");
    const auto is_stop = [&](std::string_view stop) { return token.Is(stop); };
    if (brackets == 0 && (closes || (cases == 0 && std::ranges::any_of(stops, is_stop)))) break;
    if (token.Is("(") || token.Is("[") || token.Is("{")) ++brackets;
    if (closes) --brackets;
    if (token.Is("CASE")) ++cases;
    if (token.Is("END") && cases > 0) --cases;
  }
  // With the comments before the next token, since a hint belongs to what it follows.
  size_t end = tokens.taken_end();
  for (SqlToken next;
       (next = ScanScriptToken(statement.text, end)).text.starts_with("/*") && next.kind == SqlToken::Kind::kComment;) {
    end = next.end;
  }
  return statement.Slice(begin, std::max(begin, end));
}

Value TakeLiteral(SqlTokens& tokens, const Type& type) {
  if (tokens.TakeIf("NULL")) return {};
  const SqlToken& start = tokens.Peek();
  if (type.is_nested()) tokens.FailAt(start, "expected NULL, the only constant of a struct, list or map");
  std::optional<Value> value = TakeLiteralValue(tokens, type);
  if (!value) tokens.FailAt(start, Format("expected a constant of type {}", ToString(type)));
  return *std::move(value);
}

std::string TakeOptionKey(SqlTokens& tokens) {
  if (IsTextToken(tokens.Peek()) && !tokens.Peek().text.empty()) return tokens.Take().text;
  if (tokens.Peek().kind != SqlToken::Kind::kWord) tokens.FailAt(tokens.Peek(), "expected a key in single quotes");
  std::string key = tokens.Take().text;
  while ((tokens.Peek().Is(".") || tokens.Peek().Is("-")) && tokens.Peek(1).is_name()) {
    key += tokens.Take().text;
    key += tokens.Take().text;
  }
  return key;
}

std::string TakeOptionValue(SqlTokens& tokens) {
  const bool is_negative = tokens.TakeIf("-");
  const SqlToken& token = tokens.Take();
  if (token.kind == SqlToken::Kind::kNumber) return (is_negative ? "-" : "") + token.text;
  if (!is_negative && (token.Is("TRUE") || token.Is("FALSE"))) return ToLower(token.text);
  if (is_negative || !IsTextToken(token)) tokens.FailAt(token, "expected a value in single quotes");
  return token.text;
}

void TakeOptions(SqlTokens& tokens, OptionList& options) {
  tokens.Expect("(");
  if (tokens.TakeIf(")")) return;
  do {
    const SqlToken& start = tokens.Peek();
    const std::string key = TakeOptionKey(tokens);
    tokens.TakeIf("=");
    if (!options.values.emplace(key, TakeOptionValue(tokens)).second) {
      tokens.FailAt(start, Format("{} is given twice", Quote(key)));
    }
    options.offsets[key] = start.offset;
  } while (tokens.TakeIf(","));
  if (!tokens.TakeIf(")")) tokens.FailAt(tokens.Peek(), "expected ',' or ')'");
}

std::vector<OptionsHint> FindOptionsHints(const Statement& statement) {
  std::vector<OptionsHint> hints;
  if (!statement.text.contains("/*+")) return hints;
  for (SqlToken token; (token = ScanScriptToken(statement.text, token.end)).kind != SqlToken::Kind::kEnd;) {
    if (token.kind == SqlToken::Kind::kComment && token.text.starts_with("/*+"))
      AddHintOptions(statement, token, hints);
  }
  return hints;
}

std::string SqlString(std::string_view text) { return Enclosed(text, '\''); }

std::string EngineName(std::string_view name) { return Enclosed(name, '"'); }

std::string Backticked(std::string_view name) { return Enclosed(name, '`'); }

}  // namespace calve
