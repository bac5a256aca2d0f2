#pragma once

#include "base/json_reader.h"
#include "spec/table_metadata.h"

namespace calve {

PartitionStatisticsFile ReadPartitionStatisticsJson(const JsonView& json);

}  // namespace calve
