#pragma once

#include <memory>

#include "sql/engine/row_source.h"
#include "sql/scope.h"

namespace calve {

// A connector table as a batch query sees it: its records up to the present end, or the rows that its changes leave.
// Nothing is read until it is opened, and no position is kept.
RowSource ConnectorRows(Scope& scope, const std::shared_ptr<const ConnectorTable>& table);

}  // namespace calve
