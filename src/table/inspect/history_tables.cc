// The metadata tables that come from the metadata file alone.
#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "base/error.h"
#include "table/inspect/definition.h"

namespace calve {
namespace {

// Look-ups among the snapshots, each in constant time.
class Lineage {
 public:
  explicit Lineage(const Inspected& inspected) : covers_all_(!inspected.snapshot_was_chosen) {
    for (const auto& snapshot : inspected.table.metadata().snapshots) by_id_.emplace(snapshot->id, snapshot.get());
    for (const Snapshot* at = inspected.snapshot; at != nullptr; at = Find(at->parent_id)) ancestors_.insert(at->id);
  }

  const Snapshot* Find(std::optional<SnapshotId> id) const {
    const auto found = id ? by_id_.find(*id) : by_id_.end();
    return found == by_id_.end() ? nullptr : found->second;
  }

  bool IsAncestor(SnapshotId id) const { return ancestors_.contains(id); }
  bool Covers(SnapshotId id) const { return covers_all_ || IsAncestor(id); }

 private:
  bool covers_all_;
  std::unordered_map<SnapshotId, const Snapshot*> by_id_;
  std::unordered_set<SnapshotId> ancestors_;  // With the snapshot itself.
};

Cell SummaryCell(const Snapshot& snapshot) {
  if (!snapshot.operation) return {};
  std::vector<Cell> parts;
  for (const auto& [key, value] : Redacted(snapshot.summary)) parts.insert(parts.end(), {{key}, {value}});
  return NestedCell(std::move(parts));
}

struct HistoryRow {
  SnapshotLogEntry entry;
  std::optional<SnapshotId> parent_id;
  bool is_ancestor = false;
};

struct MetadataLogRow {
  MetadataLogEntry entry;
  std::optional<SnapshotId> snapshot_id;
  const Snapshot* snapshot = nullptr;
};

std::optional<SnapshotId> CurrentAt(const TableMetadata& table, int64_t timestamp_ms) {
  std::optional<SnapshotId> current;
  for (const SnapshotLogEntry& entry : table.snapshot_log) {
    if (entry.timestamp_ms <= timestamp_ms) current = entry.snapshot_id;
  }
  return current;
}

}  // namespace

Cell TimeCell(int64_t millis) {
  int64_t micros = 0;
  if (__builtin_mul_overflow(millis, 1000, &micros)) {
    Fail(ErrorKind::kInvalid, "the table's metadata holds the time {} ms, which is out of range", millis);
  }
  return {micros};
}

MetadataTableDefinition SnapshotsTable(const Inspected& inspected) {
  using Row = Snapshot;
  return Define<Row>(
      {{Declared("committed_at TIMESTAMPTZ NOT NULL"), [](const Row& row) { return TimeCell(row.timestamp_ms); }},
       {Declared("snapshot_id LONG NOT NULL"), [](const Row& row) { return Cell{row.id}; }},
       {Declared("parent_id LONG"), [](const Row& row) { return CellOf(row.parent_id); }},
       {Declared("operation STRING"),
        [](const Row& row) { return row.operation ? Cell{std::string(ToString(*row.operation))} : Cell{}; }},
       {Declared("manifest_list STRING"), [](const Row& row) { return CellUnlessEmpty(row.manifest_list); }},
       {{.name = "summary", .type = RequiredMap(TypeId::kString, TypeId::kString)}, SummaryCell}},
      [&inspected](const TakeRow<Row>& take) {
        const Lineage lineage(inspected);
        for (const auto& snapshot : inspected.table.metadata().snapshots) {
          if (lineage.Covers(snapshot->id) && !take(*snapshot)) return;
        }
      });
}

MetadataTableDefinition HistoryTable(const Inspected& inspected) {
  using Row = HistoryRow;
  return Define<Row>(
      {{Declared("made_current_at TIMESTAMPTZ NOT NULL"),
        [](const Row& row) { return TimeCell(row.entry.timestamp_ms); }},
       {Declared("snapshot_id LONG NOT NULL"), [](const Row& row) { return Cell{row.entry.snapshot_id}; }},
       {Declared("parent_id LONG"), [](const Row& row) { return CellOf(row.parent_id); }},
       {Declared("is_current_ancestor BOOLEAN NOT NULL"), [](const Row& row) { return Cell{row.is_ancestor}; }}},
      [&inspected](const TakeRow<Row>& take) {
        const Lineage lineage(inspected);
        for (const SnapshotLogEntry& entry : inspected.table.metadata().snapshot_log) {
          const Snapshot* snapshot = lineage.Find(entry.snapshot_id);
          const Row row{entry, snapshot ? snapshot->parent_id : std::nullopt, lineage.IsAncestor(entry.snapshot_id)};
          if (lineage.Covers(entry.snapshot_id) && !take(row)) return;
        }
      });
}

MetadataTableDefinition RefsTable(const Inspected& inspected) {
  using Row = std::pair<const std::string, SnapshotRef>;
  return Define<Row>(
      {{Declared("name STRING NOT NULL"), [](const Row& row) { return Cell{row.first}; }},
       {Declared("type STRING NOT NULL"), [](const Row& row) { return Cell{row.second.is_tag ? "TAG" : "BRANCH"}; }},
       {Declared("snapshot_id LONG NOT NULL"), [](const Row& row) { return Cell{row.second.snapshot_id}; }},
       {Declared("max_reference_age_in_ms LONG"), [](const Row& row) { return CellOf(row.second.max_ref_age_ms); }},
       {Declared("min_snapshots_to_keep INT"), [](const Row& row) { return CellOf(row.second.min_snapshots_to_keep); }},
       {Declared("max_snapshot_age_in_ms LONG"),
        [](const Row& row) { return CellOf(row.second.max_snapshot_age_ms); }}},
      [&inspected](const TakeRow<Row>& take) {
        const Lineage lineage(inspected);
        for (const Row& row : inspected.table.metadata().refs) {
          if (lineage.Covers(row.second.snapshot_id) && !take(row)) return;
        }
      });
}

MetadataTableDefinition MetadataLogTable(const Inspected& inspected) {
  using Row = MetadataLogRow;
  return Define<Row>(
      {{Declared("timestamp TIMESTAMPTZ NOT NULL"), [](const Row& row) { return TimeCell(row.entry.timestamp_ms); }},
       {Declared("file STRING NOT NULL"), [](const Row& row) { return Cell{row.entry.location}; }},
       {Declared("latest_snapshot_id LONG"), [](const Row& row) { return CellOf(row.snapshot_id); }},
       {Declared("latest_schema_id INT"),
        [](const Row& row) { return row.snapshot ? CellOf(row.snapshot->schema_id) : Cell{}; }},
       {Declared("latest_sequence_number LONG"),
        [](const Row& row) { return row.snapshot ? Cell{row.snapshot->sequence_number} : Cell{}; }}},
      [&inspected](const TakeRow<Row>& take) {
        const TableMetadata& table = inspected.table.metadata();
        const Lineage lineage(inspected);
        std::vector<MetadataLogEntry> log = table.metadata_log;
        log.push_back({table.last_updated_ms, inspected.table.version().metadata_location});
        for (const MetadataLogEntry& entry : log) {
          const std::optional<SnapshotId> id = CurrentAt(table, entry.timestamp_ms);
          if ((!id || lineage.Covers(*id)) && !take({entry, id, lineage.Find(id)})) return;
        }
      });
}

}  // namespace calve
