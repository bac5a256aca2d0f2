// Table statistics and view metadata.
#include "base/text.h"
#include "driver/driver.h"
#include "spec/ddl.h"
#include "spec/view/view_metadata.h"
#include "storage/local_storage.h"
#include "table/statistics/statistics.h"

namespace calve::driver {
namespace {

SnapshotChoice SnapshotAskedFor(const Request& request) {
  return {.snapshot_id = request.Optional<SnapshotId>("snapshot")};
}

Json ComputeStatisticsRequest(const Request& request) {
  Table table = request.LoadTable();
  ComputeStatistics(table, SnapshotAskedFor(request), request.Get<std::vector<std::string>>("columns"));
  return {};
}

// By column name: each blob's ndv or, where its writer left that out, its sketch's estimate.
Json DistinctCountsRequest(const Request& request) {
  const Table table = request.LoadTable();
  const ChosenSnapshot chosen = ChooseSnapshot(table, SnapshotAskedFor(request));
  Json counts = Json::object();
  for (const StatisticsFile& file : table.metadata().statistics) {
    if (file.snapshot_id != chosen.snapshot->id) continue;
    for (const StatisticsBlob& blob : file.blobs) {
      const FieldId id = blob.fields.at(0);
      const std::optional<int64_t> stated = ParseInteger(GetString(blob.properties, "ndv"));
      counts[chosen.schema->NameOf(id)] = stated ? *stated : ReadSketches(table.storage(), file).at(id).Estimate();
    }
  }
  return counts;
}

// Reads the file "table", or with "create" starts anew, adds "versions", and writes the file "to".
Json RewriteViewRequest(const Request& request) {
  const std::string from = request.Text("table");
  ViewMetadata view{.uuid = SystemRuntime().random->Uuid(), .location = "/view"};
  if (!request.Get("create", false)) view = ParseViewMetadata(LocalStorage()->ReadFile({.location = from}), from);
  for (const auto& [key, value] : request.Get<Properties>("properties")) view.properties[key] = value;
  for (const Json& given : request.Get("versions", Json::array())) {
    ViewVersion version{.timestamp_ms = given.at("timestamp"), .default_namespace = {"db"}};
    for (const Json& query : given.at("queries")) version.representations.push_back({query.at(1), query.at(0)});
    view =
        WithCurrentVersion(view, version, {.fields = ParseColumnList(given.at("columns").get<std::string>()).fields});
  }
  const std::string to = request.Text("to");
  LocalStorage()->Replace(to, SerializeViewMetadata(view, to.contains(".gz.")));
  return {};
}

const Handlers kInspectHandlers = {{"compute_statistics", ComputeStatisticsRequest},
                                   {"distinct_counts", DistinctCountsRequest},
                                   {"rewrite_view", RewriteViewRequest}};

}  // namespace
}  // namespace calve::driver
