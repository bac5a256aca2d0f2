#pragma once

#include <string>
#include <vector>

#include "sql/scope.h"

namespace calve {

// The dotted name of a table, a view, a metadata table (t.snapshots) or a ref (t.branch_x, t.tag_x) in at most three
// parts, to be quoted for DuckDB. It reads no catalog, and gives back unchanged a name that needs no change. A
// namespace is one part, as NamespaceToString() spells it.
std::vector<std::string> ToEngineName(const Scope& scope, std::vector<std::string> parts);

}  // namespace calve
