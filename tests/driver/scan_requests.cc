// Planning and reading, without the cost of starting a process for each scan.
#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <chrono>

#include "driver/driver.h"
#include "table/scan.h"

namespace calve::driver {
namespace {

// Runs each piece of work to its end at once, as a simulation may.
class InlineExecutor final : public Executor {
 public:
  int concurrency() const override { return 2; }

  std::unique_ptr<Task> Spawn(std::function<void()> work) override {
    struct Done final : Task {
      std::exception_ptr error;
      void Join() override {
        if (error) std::rethrow_exception(error);
      }
    };
    auto done = std::make_unique<Done>();
    try {
      work();
    } catch (...) {
      done->error = std::current_exception();
    }
    return done;
  }
};

double SecondsSince(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

std::span<const int64_t> LongsOf(const Batch& batch, const std::string& column) {
  return {batch->GetColumnByName(column)->data()->GetValues<int64_t>(1), static_cast<size_t>(batch->num_rows())};
}

// The `id` of each row that "where" gives, with the count and what was skipped. With "inline", on this thread alone.
Json ScanIdsRequest(const Request& request) {
  Table table = request.LoadTable();
  if (request.Get("inline", false)) {
    Runtime runtime = table.runtime();
    runtime.executor = std::make_shared<InlineExecutor>();
    table = Table::ReadOnly(table.version(), runtime);
  }
  const Scan scan(table, {.columns = request.Get<std::vector<std::string>>("columns", {"id"}),
                          .where = request.Optional<std::string>("where")});
  std::vector<int64_t> ids;
  scan.Read([&](const Batch& batch) { ids.append_range(LongsOf(batch, "id")); });
  const ScanReport report = scan.Explain();
  return {{"ids", ids},
          {"count", scan.Count()},
          {"filter", scan.filter_text()},
          {"skipped",
           {{"manifests", report.plan.manifests_skipped},
            {"partitions", report.plan.files_skipped_by_partition},
            {"files", report.plan.files_skipped_by_metrics},
            {"groups", report.groups_skipped_by_statistics},
            {"blooms", report.groups_skipped_by_bloom_filter},
            {"pages", report.rows_skipped_by_page_index}}}};
}

Json TimePlanRequest(const Request& request) {
  const auto start = std::chrono::steady_clock::now();
  const Table table = request.LoadTable();
  const PlanRequest plan{.snapshot = table.metadata().Head(),
                         .filter = ParsePredicate(request.Text("where"), table.metadata().schema())};
  int64_t files = 0;
  PlanScan(table, plan, [&files](FileTask&) { return ++files > 0; });
  return {{"seconds", SecondsSince(start)}, {"files", files}};
}

// Holds the whole table in memory, and then adds up the columns under "sums".
Json TimeScanRequest(const Request& request) {
  const auto start = std::chrono::steady_clock::now();
  std::vector<Batch> batches;
  const ScanOptions options{.at = {.snapshot_id = request.Optional<SnapshotId>("snapshot")}};
  Scan(request.LoadTable(), options).Read([&](const Batch& batch) { batches.push_back(batch); });
  Json result = {{"seconds", SecondsSince(start)}};
  for (const std::string column : request["sums"]) {
    int64_t sum = 0;
    int64_t rows = 0;
    for (const Batch& batch : batches) {
      for (const int64_t value : LongsOf(batch, column)) sum += value;
      rows += batch->num_rows();
    }
    result.update({{"sum_" + column, sum}, {"rows", rows}});
  }
  return result;
}

const Handlers kScanHandlers = {
    {"scan_ids", ScanIdsRequest}, {"time_plan", TimePlanRequest}, {"time_scan", TimeScanRequest}};

}  // namespace
}  // namespace calve::driver
