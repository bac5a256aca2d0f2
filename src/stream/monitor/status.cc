#include "stream/monitor/status.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/error.h"
#include "base/version.h"
#include "stream/monitor/exposition.h"
#include "stream/monitor/file_lag.h"
#include "stream/progress/progress.h"
#include "table/watermark.h"

namespace calve {
namespace {

constexpr Milliseconds kLongestCommit{60'000};

struct MonitorMetric {
  std::string_view name;
  std::string_view help;
  std::atomic<int64_t> IngestMonitor::* value;
};

constexpr auto kMonitorMetrics = std::to_array<MonitorMetric>({
    {"calve_read_bytes_total", "Bytes of input read.", &IngestMonitor::bytes_read},
    {"calve_committed_rows_total", "Records committed to the table.", &IngestMonitor::records},
    {"calve_committed_files_total", "Data files committed.", &IngestMonitor::files},
    {"calve_committed_bytes_total", "Bytes of the data files committed.", &IngestMonitor::file_bytes},
    {"calve_inserted_rows_total", "Rows inserted into a keyed table.", &IngestMonitor::inserted},
    {"calve_updated_rows_total", "Rows updated in a keyed table.", &IngestMonitor::updated},
    {"calve_deleted_rows_total", "Rows deleted from a keyed table.", &IngestMonitor::deleted},
    {"calve_outdated_changes_total", "Changes that lost to a newer one.", &IngestMonitor::outdated},
    {"calve_commits_total", "Checkpoints committed.", &IngestMonitor::commits},
    {"calve_bad_records_total", "Records that could not be loaded.", &IngestMonitor::bad_records},
    {"calve_pending_checkpoints", "Checkpoints written and not yet committed.", &IngestMonitor::pending_checkpoints},
    {"calve_lag_records", "Messages in the source beyond the committed offsets.", &IngestMonitor::lag_records},
    {"calve_upkeep_runs_total", "Rounds of background upkeep.", &IngestMonitor::upkeep_runs},
    {"calve_upkeep_failures_total", "Rounds of background upkeep that failed.", &IngestMonitor::upkeep_failures},
    {"calve_compacted_files_total", "Files that compaction replaced.", &IngestMonitor::compacted_files},
    {"calve_compacted_bytes_total", "Bytes that compaction wrote.", &IngestMonitor::compacted_bytes},
    {"calve_expired_snapshots_total", "Snapshots expired.", &IngestMonitor::expired_snapshots},
});

double AsSeconds(int64_t millis) { return static_cast<double>(millis) / 1e3; }

double AsGauge(bool flag) { return flag ? 1 : 0; }

// What the table itself tells, and so holds across restarts.
void AddStoredMetrics(Exposition& page, Exposition::Labels labels, const TableMetadata& table,
                      const std::string& stream, int64_t now_millis) {
  page.Add("calve_snapshots", "Snapshots that the table keeps.", labels, static_cast<double>(table.snapshots.size()));
  if (const std::optional<Watermark> watermark = FindWatermark(table, table.Head())) {
    page.Add("calve_watermark_timestamp_seconds", "The table's event-time watermark.", labels,
             static_cast<double>(watermark->micros) / 1e6);
  }
  const int64_t committed = ReadProgress(table)[stream].committed_ms;
  if (committed <= 0) return;
  page.Add("calve_last_commit_timestamp_seconds", "When the stream last committed.", labels, AsSeconds(committed));
  page.Add("calve_last_commit_age_seconds", "How long ago the stream last committed.", labels,
           AsSeconds(std::max<int64_t>(now_millis - committed, 0)));
}

// A figure that cannot be had is left out, and the rest of the page stands.
void UnlessItFails(const std::function<void()>& add) {
  try {
    add();
  } catch (const Error&) {
    return;
  }
}

}  // namespace

IngestStatus::IngestStatus(IngestOptions options, const IngestMonitor& monitor,
                           std::shared_ptr<const PatientCatalog> catalog, std::shared_ptr<Storage> sources,
                           Runtime runtime)
    : options_(std::move(options)),
      monitor_(monitor),
      catalog_(std::move(catalog)),
      sources_(std::move(sources)),
      runtime_(std::move(runtime)),
      start_millis_(runtime_.clock->WallMillis()) {}

// With many tables, what belongs to none of them goes under the name that the command was given.
std::map<std::string, const IngestMonitor*> IngestStatus::Tables() const {
  std::map<std::string, const IngestMonitor*> tables = monitor_.tables();
  tables.emplace(ToString(options_.table), &monitor_);
  return tables;
}

bool IngestStatus::IsStalled(const std::string& table, const IngestMonitor& monitor) {
  const std::scoped_lock lock(mutex_);
  if (monitor.pending_checkpoints == 0) {
    waits_.erase(table);
    return false;
  }
  const Wait now{.commits = monitor.commits, .since = runtime_.clock->Monotonic()};
  Wait& wait = waits_.try_emplace(table, now).first->second;
  if (wait.commits != now.commits) wait = now;
  return now.since - wait.since >= kLongestCommit;
}

std::vector<std::string> IngestStatus::Obstacles() {
  std::vector<std::string> obstacles;
  if (monitor_.stopping()) obstacles.emplace_back("stopping");
  if (!monitor_.catalog_reachable) obstacles.emplace_back("the catalog does not answer");
  bool started = false;
  bool source_reachable = true;
  for (const auto& [table, monitor] : Tables()) {
    started = started || monitor->started;
    source_reachable = source_reachable && monitor->source_reachable;
    if (monitor->rebuilding_index) obstacles.push_back(Format("rebuilding the key index of {}", table));
    if (IsStalled(table, *monitor)) obstacles.push_back(Format("a commit to {} has waited for over a minute", table));
  }
  if (!source_reachable) obstacles.emplace_back("the source does not answer");
  if (!started) obstacles.emplace_back("starting");
  return obstacles;
}

std::string IngestStatus::Metrics() {
  Exposition page;
  page.Add("calve_build_info", "The program's version.", {{"version", Version()}}, 1);
  page.Add("calve_start_timestamp_seconds", "When the job started.", {}, AsSeconds(start_millis_));
  page.Add("calve_ready", "Whether the job is making progress, or has nothing to do.", {},
           AsGauge(Obstacles().empty()));
  page.Add("calve_catalog_up", "Whether the catalog answers.", {}, AsGauge(monitor_.catalog_reachable));
  const std::map<std::string, const IngestMonitor*> tables = Tables();
  const auto is_reachable = [](const auto& entry) { return entry.second->source_reachable.load(); };
  page.Add("calve_source_up", "Whether the source answers.", {}, AsGauge(std::ranges::all_of(tables, is_reachable)));

  for (const auto& [table, monitor] : tables) {
    const Exposition::Labels labels = {{"table", table}, {"stream", options_.stream}};
    for (const MonitorMetric& metric : kMonitorMetrics) {
      const int64_t value = monitor->*metric.value;
      if (value != IngestMonitor::kUnknown) page.Add(metric.name, metric.help, labels, static_cast<double>(value));
    }
    page.Add("calve_index_rebuilding", "Whether the key index is being rebuilt.", labels,
             AsGauge(monitor->rebuilding_index));
    const std::optional<TableVersion> version = catalog_->LastSeen(table);
    if (version) {
      UnlessItFails(
          [&] { AddStoredMetrics(page, labels, *version->metadata, options_.stream, runtime_.clock->WallMillis()); });
    }
    // A template of names is no table, and so holds no positions.
    if (monitor != &monitor_ || !monitor->started || table.contains("{}")) continue;
    UnlessItFails([&] {
      if (const std::optional<int64_t> lag = MeasureFileLag(*sources_, options_, version)) {
        page.Add("calve_lag_bytes", "Bytes in the source files beyond the committed positions.", labels,
                 static_cast<double>(*lag));
      }
    });
  }
  return page.Text();
}

}  // namespace calve
