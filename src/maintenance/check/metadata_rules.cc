#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "avro/compression.h"
#include "base/error.h"
#include "base/json_reader.h"
#include "maintenance/check/rules.h"
#include "spec/name_mapping.h"
#include "spec/validate.h"

namespace calve {
namespace {

// Iceberg Java allows for this much between writers' clocks, and refuses to load a table beyond it.
constexpr int64_t kClockSkewMillis = 60'000;

bool IsWellBefore(int64_t a_millis, int64_t b_millis) { return Int128{a_millis} + kClockSkewMillis < b_millis; }

// Loading raises these two to the highest id in use, so they are read from the file again.
void CheckLastIds(const Table& table, const Suspect& file) {
  std::string bytes = table.storage().ReadFile({.location = file.file});
  if (avro::IsGzip(bytes)) bytes = avro::Gunzip(bytes);
  const JsonDocument document(bytes);
  const auto require = [&](std::string_view key, FieldId highest) {
    const std::optional<int32_t> last = document.root().FindInt(key);
    if (last && *last < highest) file.Damage("ids", Format("{} is {}, but id {} is in use", key, *last, highest));
  };
  require("last-column-id", table.metadata().last_column_id);
  if (std::ranges::any_of(table.metadata().specs, [](const PartitionSpec& spec) { return !spec.fields.empty(); })) {
    require("last-partition-id", table.metadata().last_partition_id);
  }
}

void CheckDistinctIds(const TableMetadata& table, const Suspect& file) {
  std::set<std::pair<std::string_view, int32_t>> ids;
  const auto add = [&](std::string_view what, int32_t id) {
    if (!ids.emplace(what, id).second) file.Damage("ids", Format("two {} have the id {}", what, id));
  };
  for (const auto& schema : table.schemas) add("schemas", schema->id);
  for (const PartitionSpec& spec : table.specs) add("partition specs", spec.id);
  for (const SortOrder& order : table.sort_orders) {
    add("sort orders", order.id);
    if (order.id == 0 && !order.fields.empty()) file.Damage("ids", "sort order 0 has fields, but must be unsorted");
  }
}

// In version 1, and so in a table that was upgraded, specs numbered their fields each for itself.
void CheckPartitionFieldIds(const TableMetadata& table, const Suspect& file) {
  std::map<FieldId, FieldId> sources;
  for (const PartitionSpec& spec : table.specs) {
    for (const PartitionField& field : spec.fields) {
      if (field.transform.kind == TransformKind::kVoid) continue;
      if (sources.try_emplace(field.field_id, field.source_id).first->second != field.source_id) {
        file.Warn("ids", Format("partition field id {} stands for different columns in two specs", field.field_id));
      }
    }
  }
}

void CheckDefinition(const TableMetadata& table, const Suspect& file) {
  file.Try("schema", [&] { ValidateSchema(table.schema(), kNewestFormatVersion); });
  ForEachField(table.schema().fields, [&](const Field& field) {
    const auto too_new = [&](std::string_view what) {
      return Format("column {} has {} that version {} lacks", Quote(field.name), what, table.format_version);
    };
    if (!field.type.is_nested() && MinFormatVersion(field.type) > table.format_version)
      file.Damage("schema", too_new("a type"));
    if (!IsNull(field.initial_default) && table.format_version < 3) file.Warn("schema", too_new("a default"));
  });
  file.Try("partition-spec", [&] { ValidateSpec(table.spec(), table.schema()); });
  file.Try("sort-order", [&] { ValidateSortOrder(table.sort_order(), table.schema()); });
  if (const auto mapping = table.properties.find(kNameMappingProperty); mapping != table.properties.end()) {
    file.Try("name-mapping", [&] { NameMappingFromJson(mapping->second); });
  }
}

void CheckRefs(const TableMetadata& table, const Suspect& file) {
  for (const auto& [name, ref] : table.refs) {
    if (ref.is_tag && name == kMainBranch) file.Damage("refs", "main is a tag, but must be a branch");
    if (ref.is_tag && (ref.min_snapshots_to_keep || ref.max_snapshot_age_ms)) {
      file.Damage("refs", Format("tag {} has a retention setting that only a branch can have", Quote(name)));
    }
    if (ref.min_snapshots_to_keep.value_or(1) <= 0 || ref.max_snapshot_age_ms.value_or(1) <= 0 ||
        ref.max_ref_age_ms.value_or(1) <= 0) {
      file.Damage("refs", Format("ref {} has a retention setting that is not positive", Quote(name)));
    }
  }
}

template <typename Entry>
void CheckLogOrder(const TableMetadata& table, std::string_view name, const std::vector<Entry>& log,
                   const Suspect& file) {
  for (size_t at = 1; at < log.size(); ++at) {
    if (IsWellBefore(log[at].timestamp_ms, log[at - 1].timestamp_ms)) {
      file.Damage(name, Format("entry {} is over a minute older than the one before it", at));
    }
  }
  if (!log.empty() && IsWellBefore(table.last_updated_ms, log.back().timestamp_ms)) {
    file.Damage(name, "its last entry is over a minute newer than last-updated-ms");
  }
}

void CheckLogs(const TableMetadata& table, const Suspect& file) {
  CheckLogOrder(table, "snapshot-log", table.snapshot_log, file);
  CheckLogOrder(table, "metadata-log", table.metadata_log, file);
  const auto is_gone = [&](const SnapshotLogEntry& entry) { return table.FindSnapshot(entry.snapshot_id) == nullptr; };
  if (const int64_t gone = std::ranges::count_if(table.snapshot_log, is_gone); gone > 0) {
    file.Warn("snapshot-log", Format("it names {} that the table lacks", Plural(gone, "snapshot")));
  }
  const Snapshot* head = table.Head();
  if (head != nullptr && !table.snapshot_log.empty() && table.snapshot_log.back().snapshot_id != head->id) {
    file.Warn("snapshot-log", Format("it ends with snapshot {}, but the current one is {}",
                                     table.snapshot_log.back().snapshot_id, head->id));
  }
}

// A snapshot with sequence number 0 dates from version 1, and keeps that version's rules.
void CheckSnapshotFields(const TableMetadata& table, const Snapshot& snapshot, const Suspect& file) {
  const auto lacks = [&](std::string_view what) {
    file.Damage("snapshot", Format("snapshot {} lacks {}", snapshot.id, what));
  };
  if (snapshot.sequence_number > 0 && snapshot.manifest_list.empty()) lacks("a manifest list");
  if (snapshot.sequence_number > 0 && !snapshot.operation) lacks("an operation");
  const auto is_its_schema = [&](const auto& schema) { return schema->id == snapshot.schema_id; };
  if (snapshot.schema_id && std::ranges::none_of(table.schemas, is_its_schema)) {
    lacks(Format("its schema, {}", *snapshot.schema_id));
  }
  if (!snapshot.key_id.empty() &&
      !std::ranges::contains(table.encryption_keys, snapshot.key_id, &EncryptedKey::key_id)) {
    lacks(Format("its encryption key, {}", Quote(snapshot.key_id)));
  }
  const Snapshot* parent = table.ParentOf(snapshot);
  if (parent == nullptr) return;
  if (parent->first_row_id && !snapshot.first_row_id) lacks("first-row-id, which its parent has");
  if (parent->sequence_number > 0 && parent->sequence_number >= snapshot.sequence_number) {
    file.Damage("sequence-numbers", Format("snapshot {} has sequence number {}, but its parent has {}", snapshot.id,
                                           snapshot.sequence_number, parent->sequence_number));
  }
}

void CheckHistory(const TableMetadata& table, Suspect file) {
  std::unordered_map<SequenceNumber, SnapshotId> numbered;
  std::vector<const Snapshot*> with_row_ids;
  for (const auto& snapshot : table.snapshots) {
    file.snapshot_id = snapshot->id;
    CheckSnapshotFields(table, *snapshot, file);
    const auto [first, is_new] = numbered.emplace(snapshot->sequence_number, snapshot->id);
    if (!is_new && snapshot->sequence_number > 0) {
      file.Damage("sequence-numbers", Format("snapshots {} and {} both have sequence number {}", first->second,
                                             snapshot->id, snapshot->sequence_number));
    }
    if (table.format_version >= 3 && snapshot->first_row_id) with_row_ids.push_back(snapshot.get());
  }
  std::ranges::sort(with_row_ids, {}, &Snapshot::sequence_number);
  Int128 next = 0;
  for (const Snapshot* snapshot : with_row_ids) {
    file.snapshot_id = snapshot->id;
    if (*snapshot->first_row_id < next) {
      file.Damage("row-ids",
                  Format("snapshot {} starts at row id {}, which is taken", snapshot->id, *snapshot->first_row_id));
    }
    next = Int128{*snapshot->first_row_id} + snapshot->added_rows.value_or(0);
    if (next > table.next_row_id) {
      file.Damage("row-ids", Format("snapshot {} has row ids beyond next-row-id, {}", snapshot->id, table.next_row_id));
    }
  }
}

}  // namespace

void CheckMetadata(const Table& table, Findings& findings) {
  const TableMetadata& metadata = table.metadata();
  const Suspect file{.findings = &findings, .file = table.version().metadata_location};
  file.Try("metadata", [&] { CheckLastIds(table, file); });
  CheckDistinctIds(metadata, file);
  if (metadata.format_version >= 2) CheckPartitionFieldIds(metadata, file);
  CheckDefinition(metadata, file);
  CheckRefs(metadata, file);
  CheckLogs(metadata, file);
  CheckHistory(metadata, file);
}

}  // namespace calve
