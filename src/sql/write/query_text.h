#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sql/write/forms.h"

namespace calve {

// A query put together from pieces of a statement and words of our own. Its errors point into that statement, which
// must outlive it.
class QueryText {
 public:
  explicit QueryText(const Statement& source) : source_(&source) {}

  QueryText& operator<<(std::string_view words);
  QueryText& operator<<(TextSpan piece);
  QueryText& operator<<(const QueryText& other);

  // The byte of the statement that the next words stand for.
  QueryText& At(size_t offset);

  // `with` is the statement's WITH clause, whose names the query may use.
  EngineText ForEngine(const Scope& scope, TextSpan with) const;

 private:
  const Statement* source_;
  std::string text_;
  std::vector<size_t> offsets_;  // In the statement, for each byte.
  size_t place_ = 0;
};

}  // namespace calve
