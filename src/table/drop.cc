#include "table/drop.h"

#include <set>

#include "base/error.h"
#include "base/log.h"
#include "table/commit/expiry_records.h"
#include "table/locations.h"
#include "table/snapshot_files.h"
#include "table/table_keys.h"

namespace calve {
namespace {

// A damaged table must still be droppable: what cannot be read is reported, and the files it names stay.
void TryToList(const std::function<void()>& list) {
  try {
    list();
  } catch (const Error& error) {
    Log(LogLevel::kWarning, Format("some files may be left behind: {}", error.what()));
  }
}

void AddSnapshotFiles(const TableVersion& table, const Snapshot& snapshot, std::set<std::string>& files) {
  const bool with_content = GetBoolean(table.metadata->properties, "gc.enabled", true);
  if (!snapshot.manifest_list.empty()) files.insert(snapshot.manifest_list);
  for (const ManifestFile& manifest : LoadManifestList(*table.storage, *table.metadata, snapshot)) {
    if (!files.insert(manifest.location).second || !with_content) continue;
    TryToList([&] {
      LoadManifest(*table.storage, *table.metadata, manifest,
                   [&](ManifestEntry& entry) { files.insert(std::move(entry.file.location)); },
                   {.metric_fields = std::vector<FieldId>()});
    });
  }
}

void AddFolder(Storage& storage, const std::string& folder, std::set<std::string>& files) {
  for (const FileInfo& entry : storage.List(folder)) {
    if (entry.is_folder) {
      AddFolder(storage, entry.location, files);
    } else {
      files.insert(entry.location);
    }
  }
}

void AddFilesInGrace(const TableVersion& table, std::set<std::string>& files) {
  if (!GetBoolean(table.metadata->properties, "gc.enabled", true)) return;
  for (const StoredExpiryRecord& stored : ListExpiryRecords(*table.storage, PrivateFolder(*table.metadata))) {
    TryToList([&] {
      const ExpiryRecord record = LoadExpiryRecord(*table.storage, stored.location).value_or(ExpiryRecord());
      files.insert(record.files.begin(), record.files.end());
    });
  }
}

std::vector<std::string> FilesOf(const TableVersion& table) {
  const TableMetadata& metadata = *table.metadata;
  if (!metadata.encryption_keys.empty()) RequireTableKeys(*table.storage, metadata);  // Else its data would stay.
  std::set<std::string> files = {table.metadata_location};
  for (const auto& snapshot : metadata.snapshots) TryToList([&] { AddSnapshotFiles(table, *snapshot, files); });
  for (const auto& entry : metadata.metadata_log) files.insert(entry.location);
  for (const auto& file : metadata.statistics) files.insert(file.location);
  for (const auto& file : metadata.partition_statistics) files.insert(file.location);
  AddFilesInGrace(table, files);
  AddFolder(*table.storage, PrivateFolder(metadata), files);
  return {files.begin(), files.end()};
}

}  // namespace

void DropTable(Catalog& catalog, const TableName& name, bool purge) {
  if (purge && catalog.HasBranches()) {
    Fail(ErrorKind::kUsage, "other branches of {} may use the files of {}. Drop it without purging", catalog.Describe(),
         ToString(name));
  }
  const std::optional<TableVersion> table = purge ? catalog.Load(name, nullptr) : std::nullopt;
  const std::vector<std::string> files = table ? FilesOf(*table) : std::vector<std::string>();
  if (!catalog.DropTable(name)) {
    Fail(ErrorKind::kNotFound, "there is no table {} in {}", ToString(name), catalog.Describe());
  }
  if (!table) return;
  table->storage->Delete(files);
  table->storage->DeleteEmptyFolders(table->metadata->location);
}

}  // namespace calve
