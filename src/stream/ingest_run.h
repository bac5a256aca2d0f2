#pragma once

#include <functional>
#include <memory>

#include "stream/ingest.h"
#include "stream/source/source.h"
#include "table/table.h"

namespace calve {

// As Ingest(), from a source that is open. `on_start` is told where the stream stands, once the options have been found
// to suit the table.
bool RunIngest(Table table, std::unique_ptr<Source> source, const IngestOptions& options, IngestMonitor& monitor,
               const std::function<void(const PositionBook&)>& on_start = nullptr);

}  // namespace calve
