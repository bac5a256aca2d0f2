#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "sql/text/statement.h"

namespace calve {

// Cuts a script into statements as its text arrives. Flink's EXECUTE STATEMENT SET BEGIN ...; END is one statement.
class ScriptSplitter {
 public:
  explicit ScriptSplitter(std::string origin = "");

  // Whole lines, unless no more will come.
  void Feed(std::string_view text);

  // The next statement that a semicolon has ended.
  std::optional<Statement> Next();

  // Once Next() has given nothing: whether a statement has begun, and that statement, which the end of the input ends.
  bool is_within_statement() const { return begin_.has_value() || is_within_quote_; }
  std::optional<Statement> Finish();

 private:
  Statement Cut(size_t end);

  std::string text_;
  Statement place_;  // Of the byte `placed_`.
  size_t placed_ = 0;
  size_t scanned_ = 0;
  std::optional<size_t> begin_;
  size_t end_ = 0;       // Of the statement's last token or hint so far.
  std::string opening_;  // Its first words.
  bool is_within_quote_ = false;
  bool follows_semicolon_ = false;
  bool ends_set_ = false;
};

}  // namespace calve
