#pragma once

#include <memory>

#include "server/guards/area.h"
#include "storage/storage.h"

namespace calve {

// Refuses every location outside `area`, but for deleting, where it leaves those and warns.
std::shared_ptr<Storage> ConfineStorage(std::shared_ptr<Storage> inner, Area area);

// For a catalog, which is confined to the whole warehouse. It may also list the roots, and look for its database and
// make that one's folder, wherever its settings put them.
std::shared_ptr<Storage> ConfineCatalogStorage(std::shared_ptr<Storage> inner,
                                               std::shared_ptr<const Warehouse> warehouse);

}  // namespace calve
