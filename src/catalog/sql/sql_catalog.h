#pragma once

#include <memory>

#include "catalog/back_end.h"
#include "catalog/catalog.h"

// The catalog that Java's JdbcCatalog and PyIceberg's SqlCatalog also open. Any number of processes may share it.
// Nothing is created before the first change.
namespace calve {

// On the database that the property `uri` names.
std::shared_ptr<Catalog> OpenSqlCatalog(const BackEndConfig& config);

}  // namespace calve
