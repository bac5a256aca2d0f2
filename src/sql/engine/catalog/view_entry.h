#pragma once

#include <duckdb.hpp>
#include <memory>
#include <string>

#include "sql/engine/catalog/lookup.h"

namespace calve {

// A view under the name that a statement uses at `place`, where faults in its query will point. The query is parsed
// only when it is read, so that any engine's views can be listed.
std::unique_ptr<duckdb::CatalogEntry> MakeViewEntry(duckdb::SchemaCatalogEntry& space, const std::string& name,
                                                    const Scope& scope, FoundView found, duckdb::optional_idx place);

}  // namespace calve
