#pragma once

#include <memory>
#include <string>

#include "base/runtime.h"
#include "catalog/catalog.h"

namespace calve {

// The catalog that is only folders: a table's current version is its highest metadata/vN.metadata.json. Commits by
// Calve exclude each other. Java's, except on HDFS, can overwrite another writer's. Tables cannot be renamed or moved.
std::shared_ptr<Catalog> OpenHadoopCatalog(std::string warehouse, std::shared_ptr<Storage> storage, Runtime runtime);

}  // namespace calve
