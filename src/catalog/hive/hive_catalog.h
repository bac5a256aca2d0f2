#pragma once

#include <memory>

#include "catalog/back_end.h"
#include "catalog/catalog.h"

namespace calve {

// A Hive Metastore, shared with Java's and PyIceberg's HiveCatalog. Its namespaces have one level, and its names no
// case.
std::shared_ptr<Catalog> OpenHiveCatalog(const BackEndConfig& config);

}  // namespace calve
