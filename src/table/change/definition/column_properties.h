#pragma once

#include <vector>

#include "spec/update.h"

namespace calve {

// Keeps the name mapping, and the properties that name columns, in step as the table's schema becomes `after`. It is a
// kUsage error if a column would take a name by which files without field ids find another.
std::vector<Update> PropertiesAfterSchemaChange(const TableMetadata& table, const Schema& after);

}  // namespace calve
