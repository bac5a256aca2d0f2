#pragma once

#include <memory>

#include "catalog/config.h"

namespace calve {

// As OpenCatalog(), with the storage through which the catalog reads and writes metadata files.
std::shared_ptr<Catalog> OpenCatalogOn(std::shared_ptr<Storage> storage, const CatalogConfig& config, Runtime runtime);

}  // namespace calve
