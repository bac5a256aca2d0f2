#include "sql/text/script.h"

#include <utility>

#include "base/text.h"
#include "spec/sql_tokens.h"

namespace calve {
namespace {

constexpr std::string_view kStatementSetOpening = "EXECUTE STATEMENT SET BEGIN ";
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

}  // namespace

ScriptSplitter::ScriptSplitter(std::string origin) : place_{.origin = std::move(origin)} {}

void ScriptSplitter::Feed(std::string_view text) {
  if (text_.empty() && text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  if (!begin_) {
    text_.erase(0, placed_);
    scanned_ -= std::exchange(placed_, 0);
  }
  text_ += text;
}

std::optional<Statement> ScriptSplitter::Next() {
  while (true) {
    const SqlToken token = ScanScriptToken(text_, scanned_);
    is_within_quote_ = token.kind == SqlToken::Kind::kUnclosed;
    if (is_within_quote_ || token.kind == SqlToken::Kind::kEnd) return std::nullopt;
    scanned_ = token.end;
    if (token.kind == SqlToken::Kind::kComment) {
      if (token.text.starts_with("/*+")) end_ = token.end;
    } else if (token.Is(";") && (opening_ != kStatementSetOpening || ends_set_)) {
      if (begin_) return Cut(end_);
    } else {
      if (!begin_) begin_ = token.offset;
      if (opening_.size() < kStatementSetOpening.size()) opening_ += ToUpper(token.text) + ' ';
      ends_set_ = follows_semicolon_ && token.Is("END");
      follows_semicolon_ = token.Is(";") || token.Is("BEGIN");
      end_ = token.end;
    }
  }
}

std::optional<Statement> ScriptSplitter::Finish() {
  if (!is_within_statement()) return std::nullopt;
  if (!begin_) begin_ = ScanScriptToken(text_, scanned_).offset;
  scanned_ = text_.size();
  return Cut(std::exchange(is_within_quote_, false) ? text_.size() : end_);
}

Statement ScriptSplitter::Cut(size_t end) {
  const size_t begin = begin_.value_or(end);
  place_.text = text_.substr(placed_, end - placed_);
  Statement statement = place_.Slice(begin - placed_);
  place_ = place_.Slice(end - placed_);
  placed_ = end;
  begin_.reset();
  opening_.clear();
  return statement;
}

}  // namespace calve
