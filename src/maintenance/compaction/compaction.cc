#include "maintenance/compaction/compaction.h"

#include <algorithm>
#include <span>

#include "base/error.h"

namespace calve {
namespace {

// Each group may hold a spill file open until it is committed.
constexpr size_t kMostGroupsInCommit = 256;

// A target file's worth for each thread.
size_t GroupsInNextCommit(std::span<const FileGroup> groups, int64_t target_bytes, size_t threads) {
  size_t count = 0;
  for (int64_t bytes = 0; count < groups.size() && count < kMostGroupsInCommit; ++count) {
    if (count >= threads && bytes / static_cast<int64_t>(threads) >= target_bytes) break;
    bytes += groups[count].bytes;
  }
  return count;
}

}  // namespace

void RunCompaction(Table& table, const CompactionPlan& plan, const WorkLimits& limits, RewriteCounts& counts) {
  constexpr int64_t kWorthACommitBytes = int64_t{64} << 20;
  const auto threads = static_cast<size_t>(LimitedExecutor(table.runtime(), limits.threads).concurrency());
  const int64_t bytes = std::max(plan.target_file_bytes, kWorthACommitBytes);
  for (std::span<const FileGroup> rest = plan.groups; !rest.empty();) {
    const auto groups = rest.first(GroupsInNextCommit(rest, bytes, threads));
    rest = rest.subspan(groups.size());
    RewriteCounts committed;
    const Change swap = SwapRewritten(plan, RewriteGroups(plan, groups, limits), &committed);
    try {
      limits.commit(table, swap);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kConflict) throw;
      committed = {.groups_given_up = std::ssize(groups)};
    }
    counts += committed;
  }
}

}  // namespace calve
