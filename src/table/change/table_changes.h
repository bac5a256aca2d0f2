#pragma once

#include <string>
#include <vector>

#include "spec/ddl.h"
#include "table/commit/commit.h"

// Changes to a table's definition, for Commit(). Each is worked out anew from the table on every attempt.
namespace calve {

// kAlreadyExists if the name is taken.
Change CreateTable(TableDefinition definition);

// Refuses values with which Calve could no longer write to the table.
Change UpdateProperties(Properties set, std::vector<std::string> removed = {});

Change UpgradeFormat(int format_version);

// New files are partitioned by `terms`; old ones stay as they are. A field that the table has had gets its id back.
Change SetPartitioning(std::vector<PartitionTerm> terms);

Change RenamePartitionField(std::string name, std::string new_name);

struct SortTerm {
  PartitionTerm term;
  bool ascending = true;
  bool nulls_first = true;
};

// No terms: unsorted.
Change SetSortOrder(std::vector<SortTerm> terms);

}  // namespace calve
