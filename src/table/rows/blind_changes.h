#pragma once

#include <memory>

#include "table/rows/row_changes.h"

// Changes that read none of the table's rows. AppendRows() is another.
namespace calve {

// Deletes the keys of `rows` by equality deletes, and with `insert` adds the rows.
Change ReplaceByEquality(std::shared_ptr<const KeyedRows> rows, bool insert, const RowChangeOptions& options);

}  // namespace calve
