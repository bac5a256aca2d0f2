#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "maintenance/compaction/compaction.h"
#include "maintenance/expiry/expiry.h"
#include "maintenance/orphans/orphans.h"

// Upkeep on demand.
namespace calve {

// In the order in which they run.
enum class UpkeepStep : uint8_t { kCompact, kDeletes, kManifests, kStatistics, kExpire, kOrphans };

// Each step by its name.
std::vector<std::pair<std::string, UpkeepStep>> UpkeepSteps();

struct MaintainOptions {
  std::set<UpkeepStep> steps;  // None means all.
  CompactionOptions compaction;
  ExpiryOptions expiry;
  OrphanOptions orphans;
  WorkLimits limits;

  // Changes nothing. Each step is then planned on the table as it is, not as the steps before it would leave it.
  bool dry_run = false;
};

struct StepReport {
  std::string step;
  std::string summary;  // For people.
  std::vector<std::pair<std::string, int64_t>> counts;
  std::vector<std::string> details;  // Of a dry run: a line for each group or file.
};

// Reports each step as it ends. What the steps before a failure did stays done.
void Maintain(Table& table, const MaintainOptions& options, const std::function<void(const StepReport&)>& report);

// Sets table properties, and refuses values with which upkeep could not work. Turning upkeep on also has old metadata
// files deleted, unless the table says otherwise.
Change SetUpkeepProperties(Properties properties);

std::string DescribeStaleConsumer(const Table& table, const StaleConsumer& consumer);

}  // namespace calve
