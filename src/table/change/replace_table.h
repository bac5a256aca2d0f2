#pragma once

#include <vector>

#include "table/change/table_changes.h"

namespace calve {

// Creates the table, or gives it this definition and an empty main branch. Its history, other refs and other properties
// stay. Field ids are given anew: only a column whose name and type carry on keeps its id.
Change ReplaceTable(TableDefinition definition);

// The current partitioning, without void fields, and sort order, by the names of their columns.
std::vector<PartitionTerm> PartitionTermsOf(const TableMetadata& table);
std::vector<SortTerm> SortTermsOf(const TableMetadata& table);

}  // namespace calve
