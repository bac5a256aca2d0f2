#pragma once

#include <optional>

#include "spec/data_file.h"
#include "table/inspect/definition.h"

namespace calve {

// A file's metrics by column name, with bounds in the column's own type. Nothing if no column can have any.
std::optional<MetadataColumn<DataFile>> ReadableMetricsColumn(const Schema& schema);

}  // namespace calve
