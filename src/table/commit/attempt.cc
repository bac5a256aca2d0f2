#include "table/commit/attempt.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/error.h"
#include "storage/background_closer.h"
#include "table/commit/table_memory.h"
#include "table/commit/upkeep_property.h"
#include "table/snapshot_files.h"
#include "table/table_keys.h"

namespace calve {
namespace {

template <typename... Kinds>
bool IsOneOf(const Update& update) {
  return (std::holds_alternative<Kinds>(update) || ...);
}

template <typename Kind>
void RequireOnce(std::vector<Requirement>& requirements, Kind requirement) {
  const auto same = [&](const Requirement& other) {
    const Kind* found = std::get_if<Kind>(&other);
    if constexpr (std::is_same_v<Kind, require::RefAt>) return found != nullptr && found->name == requirement.name;
    return found != nullptr;
  };
  if (std::ranges::none_of(requirements, same)) requirements.emplace_back(std::move(requirement));
}

require::RefAt RefAsItIs(const TableMetadata& base, const std::string& name) {
  const Snapshot* head = base.Head(name);
  return {.name = name, .snapshot_id = head != nullptr ? std::optional(head->id) : std::nullopt};
}

}  // namespace

Attempt::Attempt(Table table, SnapshotId first_snapshot_id)
    : table_(std::move(table)),
      metadata_(table_.version().metadata),
      next_snapshot_id_(first_snapshot_id),
      closer_(std::make_shared<BackgroundCloser>()) {
  if (!table_.exists()) {
    metadata_ = std::make_shared<TableMetadata>();
    request_.requirements.emplace_back(require::Absent{});
  } else if (!metadata_->uuid.empty()) {
    request_.requirements.emplace_back(require::Uuid{metadata_->uuid});
  }
}

Storage& Attempt::storage() const {
  closer_->Await();  // Or a file that could not be sent would pass for a lost one.
  return table_.storage();
}

const CommitRequest& Attempt::request() const {
  closer_->Await();
  return request_;
}

const std::vector<std::string>& Attempt::scratch() const {
  closer_->Settle();
  return scratch_;
}

Table Attempt::Preview() const {
  closer_->Await();
  TableVersion version = table_.version();
  version.metadata = metadata_;
  return Table::ReadOnly(std::move(version), runtime());
}

SnapshotId Attempt::TakeSnapshotId() {
  return std::exchange(next_snapshot_id_, (next_snapshot_id_ % std::numeric_limits<SnapshotId>::max()) + 1);
}

void Attempt::Stage(std::vector<Update> updates) {
  if (table_.exists() && metadata_->uuid.empty()) {
    updates.insert(updates.begin(), update::AssignUuid{runtime().random->Uuid()});  // Early v1 tables have none.
  }
  metadata_ = std::make_shared<TableMetadata>(ApplyUpdates(*metadata_, updates, runtime().clock->WallMillis()));
  for (Update& update : updates) {
    if (table_.exists()) Guard(update);
    request_.updates.push_back(std::move(update));
  }
}

void Attempt::Pin(const std::string& ref) { RequireOnce(request_.requirements, RefAsItIs(table_.metadata(), ref)); }

void Attempt::StageCreation(const TableDefinition& definition, std::string uuid) {
  if (table_.exists()) Fail(ErrorKind::kAlreadyExists, "the table {} exists already", table_.Label());
  TableDefinition kept = definition;
  kept.properties.emplace(kUpkeepProperty, "true");
  if (GetBoolean(kept.properties, kUpkeepProperty, true)) {
    kept.properties.emplace("write.metadata.delete-after-commit.enabled", "true");
  }
  Stage(CreationUpdates(kept, std::move(uuid), table_.location()));
  RequireTableKeys(storage(), metadata());
}

std::vector<ManifestFile> Attempt::ManifestsOf(const Snapshot& snapshot) const {
  std::optional<std::vector<ManifestFile>> known = table_.memory()->FindList(snapshot.manifest_list);
  return known ? *std::move(known) : LoadManifestList(storage(), metadata(), snapshot);
}

void Attempt::ReadManifest(const ManifestFile& manifest, const std::function<void(ManifestEntry&)>& visit,
                           const ManifestReadOptions& options) const {
  if (const std::shared_ptr<const std::string> bytes = table_.memory()->FindManifest(manifest.location)) {
    calve::ReadManifest(*bytes, manifest, metadata(), visit, options);
  } else {
    LoadManifest(storage(), metadata(), manifest, visit, options);
  }
}

void Attempt::WriteScratch(const std::string& location, std::string_view bytes) {
  const std::unique_ptr<OutputFile> file = closer_->Defer(table_.storage().Create(location));
  file->Write(bytes);
  file->Close();
  scratch_.push_back(location);
}

void Attempt::Guard(const Update& update) {
  const TableMetadata& base = table_.metadata();
  std::vector<Requirement>& all = request_.requirements;
  if (const auto* set = std::get_if<update::SetSnapshotRef>(&update)) RequireOnce(all, RefAsItIs(base, set->name));
  if (const auto* drop = std::get_if<update::RemoveSnapshotRef>(&update)) RequireOnce(all, RefAsItIs(base, drop->name));
  if (IsOneOf<update::AddSchema, update::SetCurrentSchema, update::AddSnapshot, update::AddSpec, update::AddSortOrder>(
          update)) {
    RequireOnce(all, require::CurrentSchemaId{base.current_schema_id});
    RequireOnce(all, require::LastFieldId{base.last_column_id});
  }
  if (IsOneOf<update::AddSpec, update::SetDefaultSpec, update::SetCurrentSchema>(update)) {
    RequireOnce(all, require::DefaultSpecId{base.default_spec_id});
    RequireOnce(all, require::LastPartitionId{base.last_partition_id});
  }
  if (IsOneOf<update::SetDefaultSortOrder, update::SetCurrentSchema>(update)) {
    RequireOnce(all, require::DefaultSortOrderId{base.default_sort_order_id});
  }
}

}  // namespace calve
