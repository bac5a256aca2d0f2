#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sql/scope.h"

namespace calve {

// The dotted name of a table, a view, a metadata table (t.snapshots) or a ref (t.branch_x, t.tag_x) in at most three
// parts, to be quoted for DuckDB. It reads no catalog, and gives back unchanged a name that needs no change. A
// namespace is one part, as NamespaceToString() spells it.
std::vector<std::string> ToEngineName(const Scope& scope, std::vector<std::string> parts);

// The name under which DuckDB knows one of the scope's catalogs: its own, unless DuckDB keeps that for itself or cannot
// tell it from another's.
std::string AttachedName(const Scope& scope, const std::string& catalog);

// The namespace that DuckDB is told is current when the scope has none.
inline constexpr std::string_view kNoNamespace = "(none)";

// `wanted` if it is among `names`, or else the only one that differs from it just by case.
std::optional<std::string> MatchName(const std::vector<std::string>& names, const std::string& wanted);

}  // namespace calve
