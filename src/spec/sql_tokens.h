#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace calve {

struct SqlToken {
  enum class Kind : uint8_t { kWord, kQuotedName, kString, kNumber, kSymbol, kEnd, kComment, kUnclosed };

  Kind kind = Kind::kEnd;
  std::string text;  // Without its quotes.
  size_t offset = 0;
  size_t end = 0;

  // Whether this is the symbol, or the bare word in any case. `spelling` is in upper case.
  bool Is(std::string_view spelling) const;

  bool is_name() const { return kind == Kind::kWord || kind == Kind::kQuotedName; }
};

// The first token of a script from byte `at`. Scripts also have comments, DuckDB's $$strings$$ and E'strings', and the
// symbols => :: := and ->. A quote or comment that never ends is kUnclosed. Never fails.
SqlToken ScanScriptToken(std::string_view text, size_t at);

// The tokens of a piece of SQL that a user wrote, for recursive descent. Every fault is a kUsage error that shows the
// place. A name stands bare, in double quotes or in backticks, a string in single quotes; a doubled quote is one quote.
class SqlTokens {
 public:
  explicit SqlTokens(std::string_view text);

  // Those of a script's statement, without its comments. `fail` throws the error for a byte of the text.
  using Failure = std::function<void(size_t offset, std::string_view problem)>;
  SqlTokens(std::string_view text, Failure fail);

  // Past the last token both give kEnd.
  const SqlToken& Peek(size_t ahead = 0) const;
  const SqlToken& Take();

  bool TakeIf(std::string_view spelling);
  bool TakeWords(std::initializer_list<std::string_view> spellings);  // All of them, or none.
  void Expect(std::string_view spelling);
  void ExpectEnd() const;

  // `what` names the thing wanted, as in "a column name".
  std::string TakeName(std::string_view what);
  std::string TakeString(std::string_view what);
  int32_t TakeInteger(std::string_view what, int32_t least, int32_t most);

  bool at_end() const { return Peek().kind == SqlToken::Kind::kEnd; }
  const std::vector<SqlToken>& all() const { return tokens_; }  // The last is kEnd.
  size_t position() const { return std::min(next_, tokens_.size() - 1); }
  void Seek(size_t position) { next_ = position; }
  size_t taken_end() const { return position() == 0 ? 0 : tokens_[position() - 1].end; }

  // Refuses a `depth` beyond the limit on nesting.
  void CheckDepth(int depth) const;

  [[noreturn]] void FailAt(const SqlToken& token, std::string_view problem) const;

 private:
  std::string text_;
  Failure fail_;
  std::vector<SqlToken> tokens_;
  size_t next_ = 0;
};

// The name, in backticks unless it reads back as one bare word.
std::string SqlName(std::string_view name);

}  // namespace calve
