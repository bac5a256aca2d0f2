#pragma once

#include <memory>
#include <string>

#include "base/runtime.h"
#include "catalog/back_end.h"
#include "catalog/catalog.h"

// The catalog that Java's JdbcCatalog and PyIceberg's SqlCatalog also open. Any number of processes may share it.
// Nothing is created before the first change.
namespace calve {

struct SqlCatalogOptions {
  std::string name = "default";  // One database may hold many catalogs.
  std::string database_path;     // Of a SQLite file; absolute.
  std::string warehouse;         // The location under which new tables go. Without one, none can be created.
  int busy_timeout_ms = 60'000;  // How long a call waits for another process's lock.
};

std::shared_ptr<Catalog> OpenSqlCatalog(SqlCatalogOptions options, std::shared_ptr<Storage> storage, Runtime runtime);

// On the database that the property `uri` names.
std::shared_ptr<Catalog> OpenSqlCatalog(const BackEndConfig& config);

}  // namespace calve
