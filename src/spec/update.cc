#include "spec/update.h"

#include <algorithm>
#include <array>
#include <limits>
#include <ranges>
#include <unordered_set>
#include <utility>

#include "base/error.h"
#include "spec/encryption.h"
#include "spec/validate.h"

namespace calve {
namespace {

constexpr std::string_view kFormatVersionProperty = "format-version";
constexpr std::array<std::string_view, 9> kReservedProperties = {
    kFormatVersionProperty,     "uuid",
    "snapshot-count",           "current-snapshot-id",
    "current-snapshot-summary", "current-snapshot-timestamp-ms",
    "current-schema",           "default-partition-spec",
    "default-sort-order"};

template <typename Parts, typename IdOf>
int32_t NextPartId(const Parts& parts, IdOf id_of, int32_t lowest) {
  int64_t next = lowest;
  for (const auto& part : parts) next = std::max(next, int64_t{std::invoke(id_of, part)} + 1);
  if (!std::in_range<int32_t>(next)) Fail(ErrorKind::kInvalid, "the table has run out of ids");
  return static_cast<int32_t>(next);
}

int32_t ResolveLastAdded(int32_t id, std::optional<int32_t> last_added, std::string_view what) {
  if (id != kLastAdded) return id;
  if (!last_added) Fail(ErrorKind::kInvalid, "the commit selects the {} that it added last, but has added none", what);
  return *last_added;
}

// The next version of a table while updates are applied to it.
class MetadataBuilder {
 public:
  MetadataBuilder(const TableMetadata& base, int64_t now_ms) : base_(&base), table_(base) {
    table_.last_updated_ms = std::max(now_ms, base.last_updated_ms);
  }

  void operator()(const update::AssignUuid& change) {
    if (!table_.uuid.empty() && ToLower(table_.uuid) != ToLower(change.uuid)) {
      Fail(ErrorKind::kInvalid, "the UUID of a table cannot change");
    }
    table_.uuid = change.uuid;
  }

  void operator()(const update::UpgradeFormatVersion& change) {
    ValidateFormatVersion(change.format_version);
    if (change.format_version < table_.format_version) {
      Fail(ErrorKind::kInvalid, "a table cannot go back from format version {} to {}", table_.format_version,
           change.format_version);
    }
    table_.format_version = change.format_version;
  }

  void operator()(const update::AddSchema& change) {
    ValidateSchema(change.schema, table_.format_version);
    const auto same = std::ranges::find_if(table_.schemas,
                                           [&change](const auto& known) { return known->SameColumns(change.schema); });
    if (same != table_.schemas.end()) {
      added_schema_ = (*same)->id;
      return;
    }
    auto schema = std::make_shared<Schema>(change.schema);
    added_schema_ = schema->id = NextPartId(table_.schemas, &Schema::id, 0);
    table_.last_column_id = std::max(table_.last_column_id, schema->HighestFieldId());
    table_.schemas.push_back(std::move(schema));
  }

  void operator()(const update::AddSpec& change) {
    ValidateSpec(change.spec, table_.schema());
    for (FieldId in_turn = kFirstPartitionFieldId; const PartitionField& field : change.spec.fields) {
      if (table_.format_version == 1 && field.field_id != in_turn++) {
        Fail(ErrorKind::kInvalid, "format version 1 needs partition field ids that count up from 1000");
      }
      table_.last_partition_id = std::max(table_.last_partition_id, field.field_id);
    }
    const auto same = std::ranges::find(table_.specs, change.spec.fields, &PartitionSpec::fields);
    const bool is_new = same == table_.specs.end();
    added_spec_ = is_new ? NextPartId(table_.specs, &PartitionSpec::id, 0) : same->id;
    if (is_new) table_.specs.push_back({.id = *added_spec_, .fields = change.spec.fields});
  }

  void operator()(const update::AddSortOrder& change) {
    ValidateSortOrder(change.order, table_.schema());
    const auto same = std::ranges::find(table_.sort_orders, change.order.fields, &SortOrder::fields);
    if (same != table_.sort_orders.end()) {
      added_order_ = same->id;
      return;
    }
    added_order_ = change.order.fields.empty() ? 0 : NextPartId(table_.sort_orders, &SortOrder::id, 1);
    table_.sort_orders.push_back({.id = *added_order_, .fields = change.order.fields});
  }

  void operator()(const update::SetCurrentSchema& change) {
    table_.current_schema_id = ResolveLastAdded(change.schema_id, added_schema_, "schema");
  }
  void operator()(const update::SetDefaultSpec& change) {
    table_.default_spec_id = ResolveLastAdded(change.spec_id, added_spec_, "partition spec");
  }
  void operator()(const update::SetDefaultSortOrder& change) {
    table_.default_sort_order_id = ResolveLastAdded(change.order_id, added_order_, "sort order");
  }

  void operator()(const update::AddSnapshot& change) {
    std::shared_ptr<const Snapshot> snapshot = change.snapshot;
    if (table_.FindSnapshot(snapshot->id) != nullptr || snapshot->parent_id == snapshot->id) {
      Fail(ErrorKind::kInvalid, "the snapshot id {} is taken", snapshot->id);
    }
    TakeSequenceNumber(*snapshot);
    if (table_.format_version >= 3) TakeRowIds(*snapshot);
    if (const Snapshot* parent = table_.ParentOf(*snapshot);
        parent != nullptr && parent->timestamp_ms > snapshot->timestamp_ms) {
      auto later = std::make_shared<Snapshot>(*snapshot);
      later->timestamp_ms = parent->timestamp_ms;
      snapshot = std::move(later);
    }
    table_.last_updated_ms = std::max(table_.last_updated_ms, snapshot->timestamp_ms);
    added_snapshots_.push_back(snapshot->id);
    table_.snapshots.push_back(std::move(snapshot));
  }

  void operator()(const update::SetSnapshotRef& change) {
    const SnapshotRef& ref = change.ref;
    if (ref.is_tag && change.name == kMainBranch) Fail(ErrorKind::kInvalid, "main must be a branch, not a tag");
    if (ref.is_tag && (ref.min_snapshots_to_keep || ref.max_snapshot_age_ms)) {
      Fail(ErrorKind::kInvalid, "tag {} cannot retain snapshots as a branch does", Quote(change.name));
    }
    if (ref.min_snapshots_to_keep.value_or(1) < 1 || ref.max_snapshot_age_ms.value_or(1) < 1 ||
        ref.max_ref_age_ms.value_or(1) < 1) {
      Fail(ErrorKind::kInvalid, "the retention settings of ref {} must be above zero", Quote(change.name));
    }
    table_.refs[change.name] = ref;
  }

  void operator()(const update::RemoveSnapshots& change) {
    const std::unordered_set<SnapshotId> ids(change.ids.begin(), change.ids.end());
    const auto names_removed = [&ids](const auto& entry) { return ids.contains(entry.snapshot_id); };
    std::erase_if(table_.snapshots, [&ids](const auto& snapshot) { return ids.contains(snapshot->id); });
    std::erase_if(table_.statistics, names_removed);
    std::erase_if(table_.partition_statistics, names_removed);

    // Earlier entries go too: across a gap in the log, time travel would find a snapshot that was not current then.
    auto& log = table_.snapshot_log;
    log.erase(log.begin(), std::ranges::find_if(std::views::reverse(log), names_removed).base());
  }

  void operator()(const update::RemoveSnapshotRef& change) { table_.refs.erase(change.name); }

  void operator()(const update::SetLocation& change) { table_.location = change.location; }

  void operator()(const update::SetProperties& change) {
    for (const auto& [key, value] : change.properties) {
      if (std::ranges::contains(kReservedProperties, key)) {
        Fail(ErrorKind::kInvalid, "{} is reserved and cannot be set as a table property", Quote(key));
      }
      table_.properties[key] = value;
    }
  }

  void operator()(const update::RemoveProperties& change) {
    for (const std::string& key : change.keys) table_.properties.erase(key);
  }

  void operator()(const update::SetStatistics& change) {
    (*this)(update::RemoveStatistics{change.file.snapshot_id});
    table_.statistics.push_back(change.file);
  }

  void operator()(const update::RemoveStatistics& change) {
    std::erase_if(table_.statistics, [&change](const auto& file) { return file.snapshot_id == change.snapshot_id; });
  }

  void operator()(const update::AddEncryptionKey& change) {
    if (std::ranges::contains(table_.encryption_keys, change.key.key_id, &EncryptedKey::key_id)) return;
    table_.encryption_keys.push_back(change.key);
  }

  void operator()(const update::RemoveEncryptionKey& change) {
    std::erase_if(table_.encryption_keys, [&change](const auto& key) { return key.key_id == change.key_id; });
  }

  TableMetadata Finish() {
    ValidateReferences(table_);
    ValidateEncryption(*base_, table_);
    if (table_.location.empty()) Fail(ErrorKind::kInvalid, "a table needs a location");
    if (table_.uuid.empty() && table_.format_version > 1) {
      Fail(ErrorKind::kInvalid, "a table of format version {} needs a UUID", table_.format_version);
    }
    const bool new_schema = table_.current_schema_id != base_->current_schema_id;
    if (new_schema || table_.default_spec_id != base_->default_spec_id) ValidateSpec(table_.spec(), table_.schema());
    if (new_schema || table_.default_sort_order_id != base_->default_sort_order_id) {
      ValidateSortOrder(table_.sort_order(), table_.schema());
    }
    LogCurrentSnapshot();
    return std::move(table_);
  }

 private:
  void TakeSequenceNumber(const Snapshot& snapshot) {
    if (table_.format_version == 1) {
      if (snapshot.sequence_number != 0) Fail(ErrorKind::kInvalid, "format version 1 has no sequence numbers");
      return;
    }
    if (snapshot.sequence_number <= table_.last_sequence_number) {
      Fail(ErrorKind::kConflict, "snapshot {} has sequence number {}, but the table has reached {}", snapshot.id,
           snapshot.sequence_number, table_.last_sequence_number);
    }
    table_.last_sequence_number = snapshot.sequence_number;
  }

  void TakeRowIds(const Snapshot& snapshot) {
    // A conflict, because the table may have been upgraded since the snapshot was made.
    if (!snapshot.first_row_id || *snapshot.first_row_id < table_.next_row_id) {
      Fail(ErrorKind::kConflict, "the row ids of snapshot {} do not start at or after {}, the table's next",
           snapshot.id, table_.next_row_id);
    }
    const int64_t rows = snapshot.added_rows.value_or(-1);
    if (rows < 0 || __builtin_add_overflow(*snapshot.first_row_id, rows, &table_.next_row_id)) {
      Fail(ErrorKind::kInvalid, "snapshot {} needs a valid count of added rows", snapshot.id);
    }
  }

  // Only where main ends up is logged: no reader ever saw the snapshots between.
  void LogCurrentSnapshot() {
    auto& log = table_.snapshot_log;
    const int64_t latest_ms = log.empty() ? std::numeric_limits<int64_t>::min() : log.back().timestamp_ms;
    table_.last_updated_ms = std::max(table_.last_updated_ms, latest_ms);
    const Snapshot* head = table_.Head();
    if (head == nullptr || head == base_->Head()) return;
    const bool is_new = std::ranges::contains(added_snapshots_, head->id);
    log.push_back({.timestamp_ms = is_new ? std::max(head->timestamp_ms, latest_ms) : table_.last_updated_ms,
                   .snapshot_id = head->id});
  }

  const TableMetadata* base_;
  TableMetadata table_;
  std::optional<int32_t> added_schema_;
  std::optional<int32_t> added_spec_;
  std::optional<int32_t> added_order_;
  std::vector<SnapshotId> added_snapshots_;
};

}  // namespace

TableMetadata ApplyUpdates(const TableMetadata& base, std::span<const Update> updates, int64_t now_ms) {
  MetadataBuilder builder(base, now_ms);
  for (const Update& change : updates) std::visit(builder, change);
  return builder.Finish();
}

std::vector<std::string> LogPreviousMetadata(TableMetadata& next, const TableMetadata& base,
                                             std::string base_location) {
  auto& log = next.metadata_log;
  const int64_t timestamp_ms = std::max(base.last_updated_ms, log.empty() ? 0 : log.back().timestamp_ms);
  log.push_back({.timestamp_ms = timestamp_ms, .location = std::move(base_location)});
  next.last_updated_ms = std::max(next.last_updated_ms, timestamp_ms);

  const int64_t kept = std::max<int64_t>(1, GetInteger(next.properties, "write.metadata.previous-versions-max", 100));
  const auto first_kept = log.end() - std::min<int64_t>(kept, std::ssize(log));
  std::vector<std::string> dropped;
  for (auto entry = log.begin(); entry != first_kept; ++entry) dropped.push_back(std::move(entry->location));
  log.erase(log.begin(), first_kept);
  return dropped;
}

std::vector<Update> CreationUpdates(const TableDefinition& definition, std::string uuid, std::string location) {
  Properties properties = definition.properties;
  const int64_t format_version = GetInteger(properties, kFormatVersionProperty, 2);
  ValidateFormatVersion(format_version);
  properties.erase(std::string(kFormatVersionProperty));
  properties.emplace("write.parquet.compression-codec", "zstd");
  return {update::AssignUuid{std::move(uuid)},
          update::UpgradeFormatVersion{static_cast<int>(format_version)},
          update::AddSchema{definition.schema},
          update::SetCurrentSchema{},
          update::AddSpec{definition.spec},
          update::SetDefaultSpec{},
          update::AddSortOrder{definition.sort_order},
          update::SetDefaultSortOrder{},
          update::SetLocation{std::move(location)},
          update::SetProperties{std::move(properties)}};
}

}  // namespace calve
