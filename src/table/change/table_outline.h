#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "table/change/table_changes.h"

// What CREATE TABLE means, in whichever engine it is written.
namespace calve {

// A table's definition by the names of its columns.
struct TableOutline {
  Schema schema;
  std::vector<std::string> key;
  std::vector<PartitionTerm> partitioning;
  std::vector<SortTerm> sort_order;
  Properties properties;
};

// Assigns field ids, and makes the key's columns required.
TableDefinition BindOutline(TableOutline outline);

// Applies the catalog's table-default.* and table-override.* properties.
void ApplyCatalogDefaults(const Properties& catalog, Properties& properties);

// To follow a creation in one transaction. `catalog` is the catalog's properties.
Change MoveNewTable(const Properties& catalog, const std::string& location);

// Whether a property is for the client of a store or a catalog.
bool IsClientSetting(std::string_view key);

// The key of such a property that holds a secret, and why it cannot go into a table.
std::optional<std::string> FindCredential(const Properties& properties);
std::string RefusalToStore(std::string_view credential);

}  // namespace calve
