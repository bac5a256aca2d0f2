#pragma once

#include "data/arrow_schema.h"
#include "data/stored_file.h"

namespace calve {

// The columns that hold another program's Arrow data, with fresh ids from 1. A type that none holds is a kInvalid
// error. With kAsNeeded, timestamps in nanoseconds get microseconds, as format versions before 3 have nothing finer.
Schema SchemaOfForeign(const arrow::Schema& foreign, TimeUnits units);

}  // namespace calve
