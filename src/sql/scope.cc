#include "sql/scope.h"

#include "base/error.h"

namespace calve {

FullName Scope::Resolve(std::vector<std::string> parts) const {
  FullName full{.catalog = current_catalog, .table = {.name = std::move(parts.back())}};
  parts.pop_back();
  if (parts.size() >= 2 && catalogs.contains(parts.front())) {
    full.catalog = parts.front();
    parts.erase(parts.begin());
  }
  if (parts.empty()) parts = current_space;
  if (parts.empty()) {
    Fail(ErrorKind::kUsage, "{} names no database. Write it as database.table, or run USE first",
         Quote(full.table.name));
  }
  full.table.space = std::move(parts);
  return full;
}

const OpenedCatalog& Scope::CatalogNamed(const std::string& name) const {
  const auto found = catalogs.find(name);
  if (found == catalogs.end()) Fail(ErrorKind::kNotFound, "there is no catalog {}. See SHOW CATALOGS", Quote(name));
  return found->second;
}

}  // namespace calve
