#pragma once

#include <memory>

#include "catalog/back_end.h"

namespace calve {

// One branch or tag of a Nessie repository, through its API version 2.
std::shared_ptr<Catalog> OpenNessieCatalog(const BackEndConfig& config);

}  // namespace calve
