#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace calve {

struct SqlToken {
  enum class Kind : uint8_t { kWord, kQuotedName, kString, kNumber, kSymbol, kEnd };

  Kind kind = Kind::kEnd;
  std::string text;  // Without its quotes.
  size_t offset = 0;

  // Whether this is the symbol, or the bare word in any case. `spelling` is in upper case.
  bool Is(std::string_view spelling) const;
};

// The tokens of a piece of SQL that a user wrote, for recursive descent. Every fault is a kUsage error that shows the
// place. A name stands bare, in double quotes or in backticks, a string in single quotes; a doubled quote is one quote.
class SqlTokens {
 public:
  explicit SqlTokens(std::string_view text);

  // Past the last token both give kEnd.
  const SqlToken& Peek(size_t ahead = 0) const;
  const SqlToken& Take();

  bool TakeIf(std::string_view spelling);
  void Expect(std::string_view spelling);
  void ExpectEnd() const;

  // `what` names the thing wanted, as in "a column name".
  std::string TakeName(std::string_view what);
  std::string TakeString(std::string_view what);
  int32_t TakeInteger(std::string_view what, int32_t least, int32_t most);

  // Refuses a `depth` beyond the limit on nesting.
  void CheckDepth(int depth) const;

  [[noreturn]] void FailAt(const SqlToken& token, std::string_view problem) const;

 private:
  SqlToken Scan(size_t& at) const;

  std::string text_;
  std::vector<SqlToken> tokens_;
  size_t next_ = 0;
};

// The name, in backticks unless it reads back as one bare word.
std::string SqlName(std::string_view name);

}  // namespace calve
