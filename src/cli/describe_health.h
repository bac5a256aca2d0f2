#pragma once

#include "cli/print.h"
#include "table/table.h"

namespace calve {

// The members `health`, `streams` and `consumers`. A part that damage hides is left empty, with a warning.
ResultRow DescribeHealth(const Table& table);

// The same, for people.
void PrintHealth(const ResultRow& described);

}  // namespace calve
