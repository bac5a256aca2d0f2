#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sql/text/syntax.h"

namespace calve {

// Tokens by their places in the statement, from `begin` up to `end`.
struct TokenRange {
  size_t begin = 0;
  size_t end = 0;

  size_t size() const { return end - begin; }
};

// Writes a statement in DuckDB's dialect, and keeps each byte's place in the source. What no rule knows is copied.
class Rewriter {
 public:
  Rewriter(const Statement& statement, const Scope& scope);

  EngineText Finish() &&;

  const Statement& statement() const { return out_.source; }
  const Scope& scope() const { return scope_; }

  // Out of range, kEnd.
  const SqlToken& At(size_t index) const;

  // The bracket that closes the one at `open`; 0 if there is none.
  size_t CloseOf(size_t open) const { return open < closes_.size() ? closes_[open] : 0; }

  // The bracket that the token lies directly in; npos at the top.
  size_t EnclosingOf(size_t index) const { return enclosing_[index]; }

  // What stands between the commas in a pair of brackets.
  std::vector<TokenRange> ItemsIn(size_t open) const;

  // The hint right after the token, if no rule has taken it yet.
  const OptionsHint* TakeHintAfter(size_t index);

  // Emit() applies the rules; Copy() does not. Written text takes the place of the token `anchor`.
  void Emit(TokenRange range);
  void Copy(size_t index);
  void Write(std::string_view text, size_t anchor);

  // Writes `pattern`, with the arguments emitted for $1 to $9.
  void Expand(std::string_view pattern, std::span<const TokenRange> arguments, size_t anchor);

  // Whether the token begins the name of a table that is read.
  bool IsTablePlace(size_t index) const { return table_places_[index]; }

  // Refuses more levels than the limit on nesting.
  void CheckDepth(int depth, size_t index) const;

  [[noreturn]] void FailAt(size_t index, std::string_view problem) const;

 private:
  void MatchBrackets();
  void Separate(size_t index);

  const Scope& scope_;
  SqlTokens tokens_;
  std::vector<size_t> closes_;
  std::vector<size_t> enclosing_;
  std::vector<bool> table_places_;
  std::vector<OptionsHint> hints_;
  std::vector<bool> hints_taken_;
  EngineText out_;
  size_t last_copied_ = std::string::npos;
  int depth_ = 0;
};

// The rules. Each writes the form that begins at the token `at`, and returns the place after it; or returns `at`.
size_t RewriteTableReference(Rewriter& rewriter, size_t at);
size_t RewriteType(Rewriter& rewriter, size_t at);
size_t RewriteLiteral(Rewriter& rewriter, size_t at);
size_t RewriteConstructor(Rewriter& rewriter, size_t at);
size_t RewriteFunction(Rewriter& rewriter, size_t at);

// For each token, whether a table's name may begin there.
std::vector<bool> FindTablePlaces(const Rewriter& rewriter, size_t count);

// Whether the word is the name in a call, and not a definition, an alias or a method.
bool IsCall(const Rewriter& rewriter, size_t at);

// Whether the token is one of the `words`, which are in upper case with a space on both sides.
bool IsAmong(const SqlToken& token, std::string_view words);

// A constant pattern of Java's, as 'yyyy-MM-dd', as a literal for strftime().
std::string StrftimePattern(const Rewriter& rewriter, TokenRange pattern);

}  // namespace calve
