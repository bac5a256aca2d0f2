#pragma once

#include <string>

#include "base/runtime.h"
#include "catalog/sql/connection.h"

namespace calve {

struct PostgresOptions {
  Properties keywords;  // libpq's.
  Milliseconds statement_timeout{};
  std::string place;
};

// From a catalog's properties. TLS is verified unless they say otherwise, or the server is on this machine.
PostgresOptions PostgresOptionsOf(const Properties& catalog);

SqlDatabase PostgresDatabase(const PostgresOptions& options);

}  // namespace calve
