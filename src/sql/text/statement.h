#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace calve {

// One statement, or a query inside one, as its user wrote it.
struct Statement {
  std::string text;    // Without the semicolon.
  std::string origin;  // The script's path; may be empty.
  int line = 1;        // Of its first character in the script.
  int column = 1;

  // The text from byte `begin` up to `end`, which still knows its place.
  Statement Slice(size_t begin, size_t end = std::string::npos) const;

  // Throws a kUsage error that shows the line and points at that byte of the text.
  [[noreturn]] void FailAt(size_t offset, std::string_view problem) const;
};

// A statement in DuckDB's dialect.
struct EngineText {
  Statement source;
  std::string text;
  std::vector<size_t> source_offsets;  // For each byte of `text`, and its end. Empty if `text` is the source's own.
};

struct Scope;

// Rewrites the forms of Flink and Spark that DuckDB's parser lacks.
EngineText ToEngineDialect(const Statement& statement, const Scope& scope);

}  // namespace calve
