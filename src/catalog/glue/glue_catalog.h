#pragma once

#include <memory>

#include "catalog/back_end.h"

namespace calve {

// AWS Glue's Data Catalog, laid out as Iceberg's GlueCatalog does it.
std::shared_ptr<Catalog> OpenGlueCatalog(const BackEndConfig& config);

}  // namespace calve
