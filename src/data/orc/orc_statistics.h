#pragma once

#include <orc/Reader.hh>

#include "spec/expression.h"

namespace calve {

// What the statistics of a stripe of `rows` rows prove of a column outside lists and maps that is read as `type`.
ColumnRange RangeOfOrcColumn(const orc::Reader& file, const orc::Statistics& stripe, int64_t rows,
                             const orc::Type& column, const Type& type);

}  // namespace calve
