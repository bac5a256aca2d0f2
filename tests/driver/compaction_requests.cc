// The steps of compaction, so that another writer can come between the rewrite and its commit.
#include "driver/driver.h"
#include "maintenance/compaction/delete_folding.h"
#include "maintenance/compaction/swap.h"

namespace calve::driver {
namespace {

Change PlanAndRewrite(const Request& request, const Table& table) {
  const CompactionPlan plan = PlanCompaction(table, {.sort_order = request.Get<std::string>("sort_order"),
                                                     .where = request.Get<std::string>("where"),
                                                     .target_file_bytes = request.Optional<int64_t>("target"),
                                                     .rewrite_all = request.Get("rewrite_all", false),
                                                     .tiered = request.Get("tiered", false)});
  const WorkLimits limits{.memory_bytes = request.Get("memory", WorkLimits().memory_bytes)};
  return SwapRewritten(plan, RewriteGroups(plan, plan.groups, limits));
}

Change PlanFoldDeletes(const Request& /*request*/, const Table& table) {
  return FoldDeletes(table, PlanDeleteFolding(table, {}), {});
}

const Handlers kCompactionHandlers = {{"compact", Submitting(PlanAndRewrite)},
                                      {"fold_deletes", Submitting(PlanFoldDeletes)}};

}  // namespace
}  // namespace calve::driver
