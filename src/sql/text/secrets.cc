#include "sql/text/secrets.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/text.h"
#include "spec/properties.h"
#include "spec/sql_tokens.h"

namespace calve {
namespace {

struct SecretSpan {
  size_t begin = 0;
  size_t end = 0;
  std::string shown;
};

bool IsSecretKey(const std::string& key) { return !Redacted({{key, ""}}).begin()->second.empty(); }

// Whether a list of options follows. In a query, `password = 'x'` is masked too, but a mere mention is not.
bool OpensOptions(const std::vector<SqlToken>& tokens, size_t at) {
  const SqlToken& token = tokens[at];
  const SqlToken& next = tokens[at + 1];
  if (token.Is("SET") && (at == 0 || tokens[at - 1].Is(";"))) return true;
  if (!next.Is("(") && next.kind != SqlToken::Kind::kString) return false;
  return token.Is("WITH") || token.Is("OPTIONS") || token.Is("SET") ||
         (token.kind == SqlToken::Kind::kWord && ToUpper(token.text).ends_with("PROPERTIES"));
}

// A bare key, such as s3.access-key, is several tokens.
std::string KeyEndingAt(const std::vector<SqlToken>& tokens, size_t at) {
  std::string key = tokens[at].text;
  for (; at >= 2 && (tokens[at - 1].Is(".") || tokens[at - 1].Is("-")); at -= 2) {
    key.insert(0, tokens[at - 2].text + tokens[at - 1].text);
  }
  return key;
}

std::vector<SqlToken> TokensWithComments(std::string_view sql, size_t at) {
  std::vector<SqlToken> tokens = {ScanScriptToken(sql, at)};
  while (tokens.back().kind != SqlToken::Kind::kEnd) tokens.push_back(ScanScriptToken(sql, tokens.back().end));
  return tokens;
}

// A value reaches to the next key, so that one whose quotes are wrong is masked whole.
size_t EndOfSecretValue(const std::vector<SqlToken>& tokens, size_t first) {
  size_t last = first;
  while (tokens[last + 1].kind != SqlToken::Kind::kEnd) {
    const SqlToken& next = tokens[last + 1];
    if (tokens[last].kind == SqlToken::Kind::kString &&
        (next.Is(",") || next.Is(")") || next.offset > tokens[last].end)) {
      break;
    }
    ++last;
  }
  return last;
}

void FindSecrets(std::string_view sql, size_t at, int depth, std::vector<SecretSpan>& spans) {
  const std::vector<SqlToken> tokens = TokensWithComments(sql, at);
  bool in_options = false;
  for (size_t i = 0; i + 1 < tokens.size(); ++i) {
    const SqlToken& token = tokens[i];
    in_options |= OpensOptions(tokens, i);
    in_options &= !token.Is("SELECT");
    if (token.kind == SqlToken::Kind::kComment || token.kind == SqlToken::Kind::kUnclosed) {
      if (depth < 2) FindSecrets(sql.substr(0, token.end), token.offset + 1, depth + 1, spans);
      continue;
    }
    const size_t value = tokens[i + 1].Is("=") || tokens[i + 1].Is("=>") ? i + 2 : i + 1;
    const bool has_text = tokens[value].kind == SqlToken::Kind::kString;
    const bool is_word = token.kind == SqlToken::Kind::kWord;
    const bool is_key = value > i + 1 ? in_options || has_text
                        : is_word     ? has_text
                                      : in_options && token.kind != SqlToken::Kind::kSymbol && !tokens[value].Is(",") &&
                                            !tokens[value].Is(")");
    const std::string masked = Redacted({{"", token.text}}).begin()->second;
    if (masked != token.text) {
      spans.push_back({token.offset, token.end, "'" + masked + "'"});
    } else if (is_key && tokens[value].kind != SqlToken::Kind::kEnd && IsSecretKey(KeyEndingAt(tokens, i))) {
      i = EndOfSecretValue(tokens, value);
      spans.push_back({tokens[value].offset, tokens[i].end, "'***'"});
    }
  }
}

// One stray quote turns all later strings inside out. So this reads 'key' = 'value' by its looks alone, wherever it is.
std::vector<SecretSpan> FindSecretsByLooks(std::string_view sql) {
  std::vector<SecretSpan> spans;
  constexpr std::string_view kBlanks = " \t\r\n";
  for (size_t at = 0; (at = sql.find('=', at + 1)) != std::string_view::npos;) {
    const size_t key_end = sql.find_last_not_of(kBlanks, at - 1);
    const size_t begin = sql.find_first_not_of(kBlanks, at + 1);
    if (key_end == 0 || key_end > at || sql[key_end] != '\'' || begin > sql.size() || sql[begin] != '\'') continue;
    const size_t key_begin = sql.rfind('\'', key_end - 1) + 1;
    size_t end = sql.find('\'', begin + 1);
    while (end != std::string_view::npos && sql.substr(end, 2) == "''") end = sql.find('\'', end + 2);
    end = std::min(end, sql.size());
    const std::string value(sql.substr(begin + 1, end - begin - 1));
    std::string shown = Redacted({{std::string(sql.substr(key_begin, key_end - key_begin)), value}}).begin()->second;
    if (shown == value) continue;
    spans.push_back({begin + 1, end, std::move(shown)});
    at = end;
  }
  return spans;
}

std::string WithSpansMasked(std::string_view sql, const std::vector<SecretSpan>& spans, size_t* offset) {
  const size_t wanted = offset != nullptr ? *offset : 0;
  size_t moved = wanted;
  std::string shown;
  size_t copied = 0;
  for (const SecretSpan& span : spans) {
    shown += sql.substr(copied, span.begin - copied);
    if (wanted >= span.begin) moved = shown.size();
    shown += span.shown;
    if (wanted >= span.end) moved = shown.size() + wanted - span.end;
    copied = span.end;
  }
  if (offset != nullptr) *offset = moved;
  return shown.append(sql.substr(copied));
}

}  // namespace

std::string WithoutSecrets(std::string_view sql, size_t* offset) {
  std::vector<SecretSpan> spans;
  FindSecrets(sql, 0, 0, spans);
  const std::string masked = WithSpansMasked(sql, spans, offset);
  return WithSpansMasked(masked, FindSecretsByLooks(masked), offset);
}

}  // namespace calve
