#pragma once

#include "catalog/catalog.h"

namespace calve {

// Takes the table out of the catalog; kNotFound if it is not there. With `purge`, then deletes the files that its
// metadata reaches and its _calve folder, and no others; gc.enabled=false spares the data files.
void DropTable(Catalog& catalog, const TableName& name, bool purge);

}  // namespace calve
