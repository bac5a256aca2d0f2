#include <algorithm>
#include <array>
#include <unordered_map>

#include "base/error.h"
#include "table/inspect/all_partitions.h"
#include "table/inspect/definition.h"
#include "table/scan/whole_list.h"
#include "table/snapshot_files.h"

namespace calve {
namespace {

struct FileTotals {
  int64_t files = 0;
  int64_t records = 0;
  int64_t bytes = 0;
};

struct PartitionRow {
  Partition partition;
  int32_t spec_id = 0;
  std::array<FileTotals, 3> by_content{};
  const Snapshot* last_update = nullptr;  // The newest, unless expired, of those that added its live files.
};

void AddToPartition(PartitionRow& row, const DataFile& file, const Snapshot* added_by) {
  FileTotals& totals = row.by_content.at(static_cast<size_t>(file.content));
  ++totals.files;
  if (__builtin_add_overflow(totals.records, file.record_count, &totals.records) ||
      __builtin_add_overflow(totals.bytes, file.file_size, &totals.bytes)) {
    Fail(ErrorKind::kInvalid, "the manifest entry of {} gives an impossible size", file.location);
  }
  if (added_by != nullptr && (row.last_update == nullptr || added_by->timestamp_ms > row.last_update->timestamp_ms)) {
    row.last_update = added_by;
    row.spec_id = file.spec_id;
  }
}

// A null value is another partition than a spec without that field.
std::string GroupKey(const AllPartitions& partitions, const DataFile& file) {
  std::string key = PartitionKey(partitions.Widen(file));
  for (const size_t at : partitions.PositionsIn(file.spec_id)) key += at == AllPartitions::kAbsent ? '-' : '+';
  return key;
}

// In the order of their values.
std::vector<PartitionRow> SumPartitions(const Table& table, const Snapshot& snapshot, const AllPartitions& partitions) {
  std::unordered_map<SnapshotId, const Snapshot*> snapshots;
  for (const auto& other : table.metadata().snapshots) snapshots.emplace(other->id, other.get());
  std::unordered_map<std::string, size_t> places;
  std::vector<PartitionRow> rows;
  const auto add = [&](const ManifestEntry& entry) {
    if (!entry.is_live()) return;
    const auto [place, is_new] = places.try_emplace(GroupKey(partitions, entry.file), rows.size());
    if (is_new) rows.push_back({.partition = partitions.Widen(entry.file), .spec_id = entry.file.spec_id});
    AddToPartition(rows[place->second], entry.file, entry.snapshot_id ? snapshots[*entry.snapshot_id] : nullptr);
  };
  for (const ManifestFile& manifest : LoadWholeManifestList(table, snapshot)) {
    LoadManifest(table.storage(), table.metadata(), manifest, add, {.metric_fields = std::vector<FieldId>()});
  }
  std::ranges::stable_sort(rows, [](const PartitionRow& a, const PartitionRow& b) {
    return std::ranges::lexicographical_compare(a.partition, b.partition,
                                                [](const Value& x, const Value& y) { return Compare(x, y) < 0; });
  });
  return rows;
}

MetadataColumn<PartitionRow> TotalColumn(std::string name, FileContent content, int64_t FileTotals::* total) {
  const TypeId type = total == &FileTotals::files ? TypeId::kInt : TypeId::kLong;
  return {{.name = std::move(name), .type = Primitive(type), .required = true},
          [=](const PartitionRow& row) { return Cell{row.by_content.at(static_cast<size_t>(content)).*total}; }};
}

}  // namespace

MetadataTableDefinition PartitionsTable(const Inspected& inspected) {
  using Row = PartitionRow;
  using enum FileContent;
  const AllPartitions partitions(inspected.table.metadata());
  std::vector<MetadataColumn<Row>> columns = {
      {partitions.Column(), [](const Row& row) { return PartitionCell(row.partition); }},
      {Declared("spec_id INT NOT NULL"), [](const Row& row) { return Cell{int64_t{row.spec_id}}; }},
      TotalColumn("record_count", kData, &FileTotals::records),
      TotalColumn("file_count", kData, &FileTotals::files),
      TotalColumn("total_data_file_size_in_bytes", kData, &FileTotals::bytes),
      TotalColumn("position_delete_record_count", kPositionDeletes, &FileTotals::records),
      TotalColumn("position_delete_file_count", kPositionDeletes, &FileTotals::files),
      TotalColumn("equality_delete_record_count", kEqualityDeletes, &FileTotals::records),
      TotalColumn("equality_delete_file_count", kEqualityDeletes, &FileTotals::files),
      {Declared("last_updated_at TIMESTAMPTZ"),
       [](const Row& row) { return row.last_update ? TimeCell(row.last_update->timestamp_ms) : Cell{}; }},
      {Declared("last_updated_snapshot_id LONG"),
       [](const Row& row) { return row.last_update ? Cell{row.last_update->id} : Cell{}; }}};
  if (partitions.empty()) columns.erase(columns.begin(), columns.begin() + 2);
  return Define<Row>(std::move(columns), [&inspected, partitions](const TakeRow<Row>& take) {
    if (inspected.snapshot == nullptr) return;
    for (const Row& row : SumPartitions(inspected.table, *inspected.snapshot, partitions)) {
      if (!take(row)) return;
    }
  });
}

}  // namespace calve
