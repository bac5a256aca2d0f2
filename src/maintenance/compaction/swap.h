#pragma once

#include <cstdint>
#include <vector>

#include "maintenance/compaction/rewrite.h"

// The third step of compaction: putting the new files in place of the old.
namespace calve {

struct RewriteCounts {
  int64_t groups = 0;
  int64_t groups_given_up = 0;
  int64_t removed_files = 0;
  int64_t removed_bytes = 0;
  int64_t added_files = 0;
  int64_t added_bytes = 0;
  int64_t carried_deletes = 0;

  RewriteCounts& operator+=(const RewriteCounts& other);
};

// One snapshot on the main branch, with the rows that the table has at that moment: each attempt carries the deletes
// that have come since the plan over to the new files, and drops the delete files that then apply to nothing.
//
// A group is left out if another rewrite has taken one of its inputs, or if a row that it dropped is live again. With
// none left the commit fails with kConflict. `counts`, if given, describes the last attempt.
Change SwapRewritten(const CompactionPlan& plan, std::vector<RewrittenGroup> groups, RewriteCounts* counts = nullptr);

}  // namespace calve
