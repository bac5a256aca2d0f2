// The options of sources that lie on storage: files, and tables.
#include <filesystem>
#include <utility>

#include "base/text.h"
#include "sql/connectors/batch_query.h"
#include "sql/connectors/connector_options.h"
#include "table/changelog/start_point.h"

namespace calve {
namespace {

void StartAfter(std::optional<SnapshotId> snapshot, TableFeed& feed) {
  feed.after = snapshot;
  feed.replays_history = !snapshot;
}

void ReadStartingStrategy(OptionReader& options, TableFeed& feed) {
  const Snapshot* head = feed.table.metadata().Head();
  const std::string strategy =
      options
          .TakeChoice("starting-strategy",
                      {"TABLE_SCAN_THEN_INCREMENTAL", "INCREMENTAL_FROM_EARLIEST_SNAPSHOT",
                       "INCREMENTAL_FROM_LATEST_SNAPSHOT", "INCREMENTAL_FROM_LATEST_SNAPSHOT_EXCLUSIVE",
                       "INCREMENTAL_FROM_SNAPSHOT_ID", "INCREMENTAL_FROM_SNAPSHOT_TIMESTAMP"})
          .value_or("");
  if (strategy.empty()) {
    feed.after = options.TakeInteger("start-snapshot-id");
  } else if (strategy.ends_with("EARLIEST_SNAPSHOT")) {
    feed.replays_history = true;
  } else if (strategy.ends_with("LATEST_SNAPSHOT")) {
    StartAfter(StartBefore(head), feed);
  } else if (strategy.ends_with("EXCLUSIVE")) {
    if (head != nullptr) feed.after = head->id;
  } else if (strategy.ends_with("SNAPSHOT_ID")) {
    options.Require("start-snapshot-id");
    const std::optional<SnapshotId> id = options.TakeInteger("start-snapshot-id");
    // One that has expired matters only to a stream that has yet to start, which then fails to find it.
    const Snapshot* first = feed.table.metadata().FindSnapshot(id.value_or(0));
    StartAfter(first != nullptr ? StartBefore(first) : id, feed);
  } else if (strategy.ends_with("TIMESTAMP")) {
    options.Require("start-snapshot-timestamp");
    const int64_t time_ms = options.TakeInteger("start-snapshot-timestamp").value_or(0);
    StartAfter(StartAtTime(feed.table.metadata(), head, time_ms), feed);
  }
}

}  // namespace

void ReadFileOptions(OptionReader& options, StreamSource& source) {
  std::string path = options.Require("path");
  if (path.starts_with("file:")) path.erase(0, path.starts_with("file://") ? 7 : 5);
  const bool is_remote = path.contains("://");
  if (path == "-" || IsKafkaUrl(path)) options.FailAt("path", "this takes a file, a folder or a glob");
  source.identity = path;
  source.options.sources = {is_remote ? path : std::filesystem::absolute(path).string()};
  source.is_static = source.is_bounded = !options.TakeDuration("source.monitor-interval");
  if (!is_remote) return;
  for (const std::string_view store : {"s3.", "client.", "adls.", "gcs.", "hdfs."}) {
    for (auto& [key, value] : options.TakeAll(store)) source.storage[std::string(store) + key] = std::move(value);
  }
}

StreamSource ReadTableOptions(const Scope& scope, const FullName& name, OptionReader& options) {
  TableFeed feed{.table = Table::Load(scope.CatalogNamed(name.catalog).catalog, name.table, scope.runtime)};
  options.Take("streaming");
  if (const auto interval = options.TakeDuration("monitor-interval")) feed.poll_interval = *interval;
  ReadStartingStrategy(options, feed);
  options.Finish("a streaming read");

  const Schema& schema = feed.table.metadata().schema();
  StreamSource source{.label = feed.table.Label(),
                      .identity = feed.table.Label(),
                      .changelog = schema.identifier_field_ids.empty() ? Changelog::kSeldom : Changelog::kWithRows,
                      .starts_late = feed.after.has_value(),
                      .table = name};
  for (const Field& field : schema.fields) {
    if (IsCalveColumn(field.name)) continue;
    feed.columns.push_back(field.name);
    source.input.fields.push_back({.name = field.name, .type = field.type});
    source.names.push_back(field.name);
    source.formulas.push_back(EngineName(field.name));
  }
  source.input.fields.push_back({.name = std::string(kRemovalColumn), .type = Primitive(TypeId::kBoolean)});
  AssignFreshIds(source.input.fields, 0);
  source.key = schema.IdentifierNames();
  source.feed = std::move(feed);
  return source;
}

}  // namespace calve
