#pragma once

#include <duckdb.hpp>
#include <memory>
#include <string>

#include "sql/engine/catalog/lookup.h"

namespace calve {

// A table or a metadata table as one statement sees it, under the name that the statement uses.
std::unique_ptr<duckdb::CatalogEntry> MakeTableEntry(duckdb::SchemaCatalogEntry& space, const std::string& name,
                                                     const FoundTable& found);

}  // namespace calve
