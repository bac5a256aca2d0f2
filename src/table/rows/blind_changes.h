#pragma once

#include <memory>

#include "table/rows/row_changes.h"

// Changes that read none of the table's rows.
namespace calve {

// Only under a spec with no fields does an equality delete reach every partition. The default spec stays as it is.
int32_t StageUnpartitionedSpec(Attempt& attempt);

// Deletes the keys of `rows` by equality deletes, and with `insert` adds the rows.
Change ReplaceByEquality(std::shared_ptr<const KeyedRows> rows, bool insert, const RowChangeOptions& options);

}  // namespace calve
