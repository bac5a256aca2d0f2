#include "sql/text/secrets.h"

#include <algorithm>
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

// Whether a list of options may follow. In a query, `password = 'x'` is masked too, but a mere mention is not.
bool OpensOptions(const SqlToken& token) {
  return token.Is("WITH") || token.Is("OPTIONS") || token.Is("SET") || token.Is("SECRET") ||
         (token.kind == SqlToken::Kind::kWord && ToUpper(token.text).ends_with("PROPERTIES"));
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
    in_options |= OpensOptions(token) && (tokens[i + 1].Is("(") || tokens[i + 1].kind == SqlToken::Kind::kString);
    in_options &= !token.Is("SELECT");
    if (token.kind == SqlToken::Kind::kComment || token.kind == SqlToken::Kind::kUnclosed) {
      if (depth < 2) FindSecrets(sql.substr(0, token.end), token.offset + 1, depth + 1, spans);
      continue;
    }
    const size_t value = tokens[i + 1].Is("=") || tokens[i + 1].Is("=>") ? i + 2 : i + 1;
    const bool is_key = value > i + 1 ? in_options || tokens[value].kind == SqlToken::Kind::kString
                                      : in_options && token.kind != SqlToken::Kind::kWord && !tokens[value].Is(",") &&
                                            !tokens[value].Is(")");
    const std::string masked = Redacted({{"", token.text}}).begin()->second;
    if (masked != token.text) {
      spans.push_back({token.offset, token.end, "'" + masked + "'"});
    } else if (is_key && tokens[value].kind != SqlToken::Kind::kEnd && IsSecretKey(token.text)) {
      i = EndOfSecretValue(tokens, value);
      spans.push_back({tokens[value].offset, tokens[i].end, "'***'"});
    }
  }
}

}  // namespace

std::string WithoutSecrets(std::string_view sql, size_t* offset) {
  std::vector<SecretSpan> spans;
  FindSecrets(sql, 0, 0, spans);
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

}  // namespace calve
