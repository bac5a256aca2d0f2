#pragma once

#include <duckdb.hpp>

#include "base/error.h"
#include "sql/text/statement.h"

// DuckDB keeps only the text of an exception that is not its own. These carry an Error through it whole.
namespace calve {

// `position` is a byte of the text that DuckDB was given.
[[noreturn]] void ThrowIntoEngine(const Error& error, duckdb::optional_idx position = {});

// Wrap in this whatever DuckDB calls that may throw an Error.
template <typename Work>
decltype(auto) InsideEngine(const Work& work, duckdb::optional_idx position = {}) {
  try {
    return work();
  } catch (const Error& error) {
    ThrowIntoEngine(error, position);
  }
}

// The Error that was thrown in, or DuckDB's own as one. With the statement, it shows the place.
Error FromEngineError(const duckdb::ErrorData& error, const EngineText* statement = nullptr);

}  // namespace calve
