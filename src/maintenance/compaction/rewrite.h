#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "maintenance/compaction/plan.h"
#include "maintenance/compaction/row_moves.h"
#include "maintenance/compaction/work_limits.h"
#include "table/write/new_files.h"

// The second step of compaction: writing the live rows of a group to new files.
namespace calve {

struct RewrittenInput {
  FileTask task;
  PositionSet deleted;  // By position, when it was read.
  int64_t rows_moved = 0;
};

// Its files are deleted with it, unless they have been committed.
struct RewrittenGroup {
  std::vector<RewrittenInput> inputs;
  std::shared_ptr<NewFiles> outputs;
  std::shared_ptr<const RowMoves> moves;
};

// Rows keep their lineage, and are written with the schema, spec and properties that the table had when it was planned.
std::vector<RewrittenGroup> RewriteGroups(const CompactionPlan& plan, std::span<const FileGroup> groups,
                                          const WorkLimits& limits);

}  // namespace calve
