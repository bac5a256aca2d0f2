#include "table/commit/snapshot_builder.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/error.h"
#include "spec/encryption.h"
#include "storage/encryption/gcm_stream.h"
#include "table/commit/carried_progress.h"
#include "table/commit/manifest_tiers.h"
#include "table/commit/table_memory.h"
#include "table/locations.h"
#include "table/scan/whole_list.h"
#include "table/snapshot_files.h"
#include "table/table_keys.h"
#include "table/watermark.h"

namespace calve {
namespace {

// v1 lists may lack the counts that later versions require, and some writers leave them all zero.
void CountEntries(Storage& storage, const TableMetadata& table, ManifestFile& manifest) {
  if (manifest.added_files && manifest.existing_files && manifest.deleted_files && manifest.added_rows &&
      manifest.existing_rows && manifest.deleted_rows &&
      (manifest.added_files != 0 || manifest.existing_files != 0 || manifest.deleted_files != 0)) {
    return;
  }
  std::map<EntryStatus, std::pair<int32_t, int64_t>> counts;
  LoadManifest(storage, table, manifest, [&](const ManifestEntry& entry) {
    ++counts[entry.status].first;
    counts[entry.status].second += entry.file.record_count;
  });
  std::tie(manifest.added_files, manifest.added_rows) = counts[EntryStatus::kAdded];
  std::tie(manifest.existing_files, manifest.existing_rows) = counts[EntryStatus::kExisting];
  std::tie(manifest.deleted_files, manifest.deleted_rows) = counts[EntryStatus::kDeleted];
}

// Encrypts the file if the table is encrypted, and then returns its key metadata.
std::string WriteProtected(Attempt& attempt, const std::string& location, std::string bytes) {
  const Properties& properties = attempt.metadata().properties;
  std::string key_metadata;
  if (!MasterKeyOf(properties).empty()) key_metadata = EncryptWholeFile(bytes, DataKeyBytesOf(properties));
  attempt.WriteScratch(location, bytes);
  return key_metadata;
}

// The two differ if another writer created the table while the file was written. A plain manifest would show its key.
void RequireSameProtection(const TableMetadata& table, const DataFile& file) {
  const bool is_encrypted = !MasterKeyOf(table.properties).empty();
  if (is_encrypted == ParseFileKey(file.key_metadata).has_value()) return;
  Fail(ErrorKind::kInvalid, "cannot add {}: {}", Quote(file.location),
       is_encrypted ? "the table is encrypted, and the file is not" : "it is encrypted, and the table is not");
}

}  // namespace

const Snapshot* HeadToWrite(const TableMetadata& table, std::string_view branch) {
  if (branch.empty()) Fail(ErrorKind::kUsage, "a branch needs a name");
  const auto ref = table.refs.find(branch);
  if (ref == table.refs.end()) return table.Head();
  if (ref->second.is_tag) Fail(ErrorKind::kUsage, "{} is a tag, and only a branch can be written", Quote(branch));
  return table.Head(branch);
}

SnapshotBuilder::SnapshotBuilder(Attempt& attempt, std::string branch)
    : attempt_(attempt), id_(attempt.TakeSnapshotId()), branch_(std::move(branch)) {
  RequireTableKeys(attempt_.table().storage(), attempt_.metadata());
  const Snapshot* head = HeadToWrite(attempt_.metadata(), branch_);
  if (head == nullptr) return;
  std::optional<std::vector<ManifestFile>> known = attempt_.table().memory()->FindList(head->manifest_list);
  inherited_ = known ? *std::move(known) : LoadWholeManifestList(attempt_.Preview(), *head);
  for (ManifestFile& manifest : inherited_) CountEntries(attempt_.table().storage(), attempt_.metadata(), manifest);
  std::erase_if(inherited_, [](const ManifestFile& file) { return file.added_files == 0 && file.existing_files == 0; });
}

std::string SnapshotBuilder::NextLocation(std::string_view prefix) {
  return MetadataFileLocation(attempt_.metadata(), Format("{}{}.avro", prefix, attempt_.runtime().random->Uuid()));
}

ManifestFile SnapshotBuilder::Store(ManifestWriter& writer) {
  ManifestWriter::Result manifest = writer.Finish(NextLocation("m-"));
  manifest.file.key_metadata = WriteProtected(attempt_, manifest.file.location, manifest.bytes);
  if (!manifest.file.key_metadata.empty()) manifest.file.length = EncryptedStreamLength(manifest.file.length);
  attempt_.table().memory()->RememberManifest(manifest.file.location, std::move(manifest.bytes));
  return std::move(manifest.file);
}

void SnapshotBuilder::Add(std::span<const DataFile> files, std::optional<SequenceNumber> sequence_number) {
  const TableMetadata& table = attempt_.metadata();
  const int64_t target_size = ManifestTargetSize(table);
  std::map<std::pair<int32_t, ManifestContent>, std::vector<const DataFile*>> groups;
  for (const DataFile& file : files) {
    RequireSameProtection(table, file);
    if (!added_.insert(IdentityOf(file)).second) Fail(ErrorKind::kInvalid, "{} is added twice", Quote(file.location));
    if (file.is_deletion_vector()) {
      if (!newly_masked_.insert(file.referenced_data_file).second) {
        Fail(ErrorKind::kInvalid, "{} cannot have two deletion vectors", Quote(file.referenced_data_file));
      }
      partitions_.Add(file);
    }
    summary_.Added(file);
    const auto content = file.content == FileContent::kData ? ManifestContent::kData : ManifestContent::kDeletes;
    groups[{file.spec_id, content}].push_back(&file);
  }
  for (const auto& [kind, group] : groups) {
    for (auto next = group.begin(); next != group.end();) {
      ManifestWriter writer(table, kind.first, kind.second, id_);
      do {
        ManifestEntry entry{.snapshot_id = id_, .sequence_number = sequence_number, .file = **next};
        entry.file.first_row_id.reset();  // Only the manifest list gives out row ids.
        writer.Add(entry);
      } while (++next != group.end() && writer.size() < target_size);
      created_.push_back(Store(writer));
    }
  }
}

void SnapshotBuilder::Number(Snapshot& snapshot, std::vector<ManifestFile>& manifests) const {
  const TableMetadata& table = attempt_.metadata();
  if (table.format_version >= 2) snapshot.sequence_number = table.last_sequence_number + 1;
  int64_t next_row_id = table.next_row_id;
  for (ManifestFile& manifest : manifests) {
    for (SequenceNumber* number : {&manifest.sequence_number, &manifest.min_sequence_number}) {
      if (*number == kUnassignedSequenceNumber) *number = snapshot.sequence_number;
    }
    if (table.format_version < 3 || manifest.content != ManifestContent::kData || manifest.first_row_id) continue;
    manifest.first_row_id = next_row_id;
    next_row_id += manifest.added_rows.value_or(0) + manifest.existing_rows.value_or(0);
  }
  if (table.format_version >= 3) {
    snapshot.first_row_id = table.next_row_id;
    snapshot.added_rows = next_row_id - table.next_row_id;
  }
}

std::shared_ptr<const Snapshot> SnapshotBuilder::Build(Operation operation, Properties summary) {
  ApplyRemovals();
  MergeTiers();
  const TableMetadata& table = attempt_.metadata();
  const Snapshot* parent = HeadToWrite(table, branch_);
  summary.erase("operation");
  for (auto& [key, value] : summary_.Build(parent)) summary[key] = std::move(value);
  const auto rewritten = std::ranges::count(inherited_, id_, &ManifestFile::added_snapshot_id);
  summary["manifests-created"] = std::to_string(std::ssize(created_) + rewritten);
  summary["manifests-kept"] = std::to_string(std::ssize(inherited_) - rewritten);
  summary["manifests-replaced"] = std::to_string(replaced_);
  CarryWatermark(table, parent, summary);
  if (!summary.contains(kProgressKey)) {
    // Progress in doubt is not carried: that would settle the doubt by accident.
    CarriedProgress progress = FindProgress(table, table.refs.contains(branch_) ? branch_ : kMainBranch);
    if (!progress.text.empty() && !progress.doubt) summary.emplace(kProgressKey, std::move(progress.text));
  }

  auto snapshot = std::make_shared<Snapshot>(Snapshot{
      .id = id_,
      .parent_id = parent != nullptr ? std::optional(parent->id) : std::nullopt,
      // Strictly later than the parent, so that each snapshot can be reached by time.
      .timestamp_ms = std::max({attempt_.runtime().clock->WallMillis(), table.last_updated_ms,
                                parent != nullptr ? parent->timestamp_ms + 1 : 0}),
      .manifest_list = NextLocation(Format("snap-{}-", id_)),
      .operation = operation,
      .summary = std::move(summary),
      .schema_id = table.current_schema_id,
  });
  std::vector<ManifestFile> manifests(created_.rbegin(), created_.rend());
  manifests.append_range(inherited_);
  Number(*snapshot, manifests);
  const std::string key_metadata =
      WriteProtected(attempt_, snapshot->manifest_list, WriteManifestList(table.format_version, *snapshot, manifests));
  if (!key_metadata.empty()) {
    std::vector<Update> keys;
    for (EncryptedKey& key :
         KeysForManifestList(attempt_.table().storage(), table, key_metadata, attempt_.runtime().clock->WallMillis())) {
      snapshot->key_id = key.key_id;
      keys.emplace_back(update::AddEncryptionKey{std::move(key)});
    }
    attempt_.Stage(std::move(keys));
  }
  attempt_.table().memory()->RememberList(snapshot->manifest_list, std::move(manifests));
  return snapshot;
}

void SnapshotBuilder::StageUnpublished(Operation operation, Properties summary) {
  attempt_.Stage({update::AddSnapshot{Build(operation, std::move(summary))}});
}

void SnapshotBuilder::Stage(Operation operation, Properties summary) {
  const std::shared_ptr<const Snapshot> snapshot = Build(operation, std::move(summary));
  const TableMetadata& table = attempt_.metadata();
  const auto old_ref = table.refs.find(branch_);
  SnapshotRef ref = old_ref != table.refs.end() ? old_ref->second : SnapshotRef{};
  ref.snapshot_id = id_;
  std::vector<Update> updates = {update::AddSnapshot{snapshot}, update::SetSnapshotRef{.name = branch_, .ref = ref}};
  if (snapshot->summary.contains(kProgressKey)) updates.emplace_back(ProgressBackup(table, branch_, *snapshot));
  attempt_.Stage(std::move(updates));
}

}  // namespace calve
