#pragma once

#include <memory>

#include "catalog/back_end.h"

namespace calve {

// A catalog behind Iceberg's REST protocol, where the server writes the metadata.
std::shared_ptr<Catalog> OpenRestCatalog(const BackEndConfig& config);

}  // namespace calve
