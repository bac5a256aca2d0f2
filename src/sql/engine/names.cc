#include "sql/engine/names.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"

namespace calve {
namespace {

bool IsEngineCatalog(std::string_view name) {
  const std::string lower = ToLower(name);
  return lower == "temp" || lower == "system" || lower == "memory";
}

// The attached name of the catalog that `name` means.
std::optional<std::string> FindCatalog(const Scope& scope, const std::string& name) {
  const auto names = std::ranges::to<std::vector>(std::views::keys(scope.catalogs));
  if (const auto catalog = MatchName(names, name)) return AttachedName(scope, *catalog);
  const bool is_attached =
      std::ranges::any_of(names, [&](const auto& own) { return AttachedName(scope, own) == name; });
  return is_attached ? std::optional(name) : std::nullopt;
}

}  // namespace

std::optional<std::string> MatchName(const std::vector<std::string>& names, const std::string& wanted) {
  if (std::ranges::contains(names, wanted)) return wanted;
  const auto is_like = [folded = FoldName(wanted)](const std::string& name) { return FoldName(name) == folded; };
  if (std::ranges::count_if(names, is_like) != 1) return std::nullopt;
  return *std::ranges::find_if(names, is_like);
}

std::string AttachedName(const Scope& scope, const std::string& catalog) {
  int rivals = IsEngineCatalog(catalog) || ToLower(catalog) == "main" ? 1 : 0;
  for (const std::string& other : std::views::keys(scope.catalogs)) {
    if (other < catalog && ToLower(other) == ToLower(catalog)) ++rivals;
  }
  return rivals == 0 ? catalog : Format("{} ({})", catalog, rivals + 1);
}

std::vector<std::string> ToEngineName(const Scope& scope, std::vector<std::string> parts) {
  if (parts.size() < 2) return parts;
  std::optional<std::string> catalog = FindCatalog(scope, parts.front());
  if (parts.size() == 2) {
    // DuckDB would take the first part for the catalog.
    if (catalog) parts.insert(parts.begin(), AttachedName(scope, scope.current_catalog));
    return parts;
  }
  if (parts.size() == 3 && catalog) return {*catalog, parts[1], parts[2]};
  if (parts.size() == 3 && IsEngineCatalog(parts.front())) return parts;
  const Namespace space(parts.begin() + (catalog ? 1 : 0), parts.end() - 1);
  return {catalog.value_or(AttachedName(scope, scope.current_catalog)), NamespaceToString(space), parts.back()};
}

}  // namespace calve
