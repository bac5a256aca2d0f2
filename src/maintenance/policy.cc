#include "maintenance/policy.h"

namespace calve {

bool IsUpkeepEnabled(const TableMetadata& table) { return GetBoolean(table.properties, kUpkeepProperty, false); }

}  // namespace calve
