#include "maintenance/upkeep/statistics_refresh.h"

#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "spec/encryption.h"
#include "table/scan/task_reader.h"
#include "table/statistics/statistics.h"

namespace calve {
namespace {

constexpr std::string_view kSketchedDeletesKey = "calve.deleted-rows";

// Statistics that another process has replaced get no grace.
std::map<FieldId, ThetaSketch> ReadBaseSketches(Table table, const StatisticsFile& file) {
  try {
    return ReadSketches(table.storage(), file);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kNotFound) throw;
    table.Refresh();
    if (std::ranges::contains(table.metadata().statistics, file.location, &StatisticsFile::location)) throw;
    Fail(ErrorKind::kConflict, "another process has refreshed the statistics of {}", table.Label());
  }
}

int64_t CountIn(const Properties& properties, std::string_view key) {
  return std::clamp<int64_t>(ParseInteger(GetString(properties, key)).value_or(0), 0, int64_t{1} << 40);
}

// A new deletion vector repeats the one that it replaces.
int64_t RowsDeletedBy(const Snapshot& snapshot) {
  if (snapshot.operation == Operation::kReplace) return 0;
  const auto count = [&](std::string_view key) { return CountIn(snapshot.summary, key); };
  return std::max<int64_t>(0, count("deleted-records") + count("added-equality-deletes") +
                                  count("added-position-deletes") - count("removed-position-deletes"));
}

// A value is hashed by the bytes of its type, so a column must not have changed since.
bool CanBuildOn(const LastStatistics& base, const TableMetadata& table) {
  if (table.format_version < 2 || base.snapshot->sequence_number == 0 || !base.snapshot->schema_id) return false;
  const Schema& then = table.SchemaById(*base.snapshot->schema_id);
  bool fits = true;
  ForEachField(SketchableColumns(table.schema()).fields, [&](const Field& field) {
    if (field.type.is_nested()) return;
    const Field* old = then.FindField(field.id);
    const auto covers = [&](const StatisticsBlob& blob) {
      return blob.type == kThetaBlobType && blob.fields == std::vector{field.id};
    };
    fits = fits && (old == nullptr ? IsNull(field.initial_default)
                                   : old->type == field.type && std::ranges::any_of(base.file->blobs, covers));
  });
  return fits;
}

}  // namespace

std::optional<LastStatistics> FindLastStatistics(const TableMetadata& table) {
  if (table.statistics.empty()) return std::nullopt;
  LastStatistics last;
  for (last.snapshot = table.Head(); last.snapshot != nullptr; last.snapshot = table.ParentOf(*last.snapshot)) {
    const auto file = std::ranges::find(table.statistics, last.snapshot->id, &StatisticsFile::snapshot_id);
    if (file != table.statistics.end()) {
      last.file = &*file;
      if (!file->blobs.empty()) last.deleted_rows += CountIn(file->blobs.front().properties, kSketchedDeletesKey);
      return last;
    }
    if (++last.commits_since > std::ssize(table.snapshots)) break;  // The parents go in a circle.
    last.deleted_rows += RowsDeletedBy(*last.snapshot);
  }
  return std::nullopt;
}

std::optional<StatisticsPlan> PlanStatistics(const Table& table, int64_t most_bytes, bool may_scan_all) {
  const TableMetadata& metadata = table.metadata();
  if (!MasterKeyOf(metadata.properties).empty()) return std::nullopt;  // Sketches are plain, and hold hashes of values.
  StatisticsPlan plan{.table = table, .base = FindLastStatistics(metadata)};
  if (metadata.Head() == nullptr || (plan.base && plan.base->commits_since == 0) ||
      SketchableColumns(metadata.schema()).fields.empty()) {
    return std::nullopt;
  }
  int64_t rows = 0;
  PlanScan(table, {.snapshot = metadata.Head()}, [&](FileTask& task) {
    rows += task.data.file.record_count;
    plan.bytes += task.data.file.file_size;
    plan.files.push_back(std::move(task));
    return true;
  });
  const bool too_stale = may_scan_all && plan.base && plan.base->deleted_rows > rows / 4 && plan.bytes <= most_bytes;
  if (plan.base && (too_stale || !CanBuildOn(*plan.base, metadata))) plan.base.reset();
  if (!plan.base && !may_scan_all) return std::nullopt;
  if (plan.base) {
    // A compacted file has the number of a snapshot that had all its rows, and a value that is added twice counts once.
    std::erase_if(plan.files, [&](const FileTask& task) {
      return task.data.sequence_number <= plan.base->snapshot->sequence_number;
    });
    plan.bytes = 0;
    for (const FileTask& task : plan.files) plan.bytes += task.data.file.file_size;
  }
  return plan.bytes <= most_bytes ? std::optional(std::move(plan)) : std::nullopt;
}

Change RefreshStatistics(const StatisticsPlan& plan, const WorkLimits& limits) {
  const Schema schema = SketchableColumns(plan.table.metadata().schema());
  std::map<FieldId, ThetaSketch> all;
  if (plan.base) all = ReadBaseSketches(plan.table, *plan.base->file);
  const TaskReader reader(plan.table, schema);
  LimitedExecutor executor(plan.table.runtime(), limits.threads);
  const auto parts = static_cast<size_t>(executor.concurrency());
  std::vector<std::vector<ColumnSketch>> found(parts);
  executor.ParallelFor(parts, [&](size_t part) {
    found[part] = SketchRows(schema, [&](const BatchConsumer& consume) {
      for (size_t at = part; at < plan.files.size(); at += parts) {
        reader.Read(plan.files[at], [&](const Batch& rows) {
          consume(rows);
          limits.pace();
        });
      }
    });
  });
  for (const std::vector<ColumnSketch>& columns : found) {
    for (const auto& [id, sketch] : columns) all[id] = Union(all[id], sketch);
  }
  for (auto& [id, sketch] : found.front()) sketch = std::move(all[id]);
  Properties properties;
  if (plan.base && plan.base->deleted_rows > 0) {
    properties.emplace(kSketchedDeletesKey, std::to_string(plan.base->deleted_rows));
  }
  return StoreSketches(*plan.table.metadata().Head(), found.front(), std::move(properties));
}

}  // namespace calve
