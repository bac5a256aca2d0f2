#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sql/connectors/stream_source.h"
#include "sql/engine/engine.h"

namespace calve {

// A query, and the stream that it reads.
struct StreamReading {
  StreamSource source;
  EngineText original;                   // As a batch query would be, for errors that point at the place.
  std::string sql;                       // It reads kStreamInput, and no WITH query or temporary view.
  std::vector<std::string> definitions;  // Of the views that it uses, and of its source's computed columns.
  std::vector<FullName> looked_up;       // As Folded() gives them.
  std::string temporary_table;           // One that it reads, if any.
  bool has_other_streams = false;
  bool copies_table = false;  // It is SELECT * of a table, and no more.
};

// The same for all names that a query takes for one.
FullName Folded(FullName name);

// Turns these bytes into spaces, and so leaves every other in its place.
void Blank(Statement& query, size_t begin, size_t end);

// Whether the query may read a stream at all. It is cheap, and starts no engine.
bool MayReadStream(const Scope& scope, const Statement& query);

// Nothing if it reads none, or does not parse. Files that are not watched are a stream only if there is no other.
std::optional<StreamReading> FindStream(const Scope& scope, Engine& engine, const Statement& query);

}  // namespace calve
