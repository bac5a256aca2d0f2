#include "catalog/hadoop/hadoop_catalog.h"

#include <algorithm>
#include <mutex>
#include <set>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "catalog/file_catalog.h"
#include "catalog/metadata_files.h"
#include "catalog/names.h"
#include "storage/location.h"

namespace calve {
namespace {

class HadoopCatalog final : public FileCatalog {
 public:
  HadoopCatalog(std::string warehouse, std::shared_ptr<Storage> files, Runtime runtime)
      : FileCatalog(std::move(files), std::move(runtime)), warehouse_(std::move(warehouse)) {}

  std::string Describe() const override { return Format("Hadoop catalog at {}", warehouse_); }

  std::optional<TableVersion> Load(const TableName& name, const TableVersion* known) override {
    if (!IsRemote(warehouse_)) return FileCatalog::Load(name, known);
    std::optional<TableVersion> table = LoadRemote(name, known);
    // A commit that was in doubt is found by a load, and has not moved the hint.
    if (table && ForgetDoubt(name)) Announce(table->metadata_location);
    return table;
  }

  std::vector<Namespace> ListNamespaces(const Namespace& parent) override {
    RequireNamespace(parent);
    std::vector<Namespace> spaces;
    for (const TableName& child : FoldersIn(parent)) {
      if (IsNamespace(PartsOf(child))) spaces.push_back(PartsOf(child));
    }
    return spaces;
  }

  std::vector<TableName> ListTables(const Namespace& space) override {
    RequireNamespace(space);
    return TablesIn(space);
  }

  bool CreateNamespace(const Namespace& space) override {
    if (space.empty() || IsNamespace(space)) return false;
    RefuseInsideTable(space);
    storage()->CreateFolder(FolderFor(warehouse_, space));
    return true;
  }

  bool DropNamespace(const Namespace& space) override {
    if (space.empty() || !IsNamespace(space)) return false;
    const std::string folder = FolderFor(warehouse_, space);
    if (!storage()->List(folder).empty()) FailNamespaceNotEmpty(space);
    storage()->DeleteEmptyFolders(folder);
    return true;
  }

  TableSite SiteFor(const TableName& name) override {
    RefuseInsideTable(name.space);
    if (!TablesIn(PartsOf(name)).empty()) FailTableAndNamespace(PartsOf(name));
    return {.location = FolderFor(warehouse_, PartsOf(name)), .storage = storage()};
  }

  // Oldest first, so that an interrupted drop leaves the table at its current version.
  bool DropTable(const TableName& name) override {
    const std::string folder = MetadataFolder(PartsOf(name));
    std::vector<std::string> files = {JoinLocation(folder, kVersionHintFile)};
    for (VersionFile& file : ListVersionFiles(*storage(), folder)) files.push_back(std::move(file.location));
    if (files.size() == 1) return false;
    // A remote store deletes the files of one call in any order.
    storage()->Delete(std::span(files).first(files.size() - 1));
    storage()->Delete(std::span(files).last(1));
    storage()->DeleteEmptyFolders(FolderFor(warehouse_, PartsOf(name)));
    return true;
  }

  void RenameTable(const TableName& from, const TableName& /*to*/) override {
    Fail(ErrorKind::kUsage, "cannot rename {}: in a Hadoop catalog a table's name is its folder",
         Quote(ToString(from)));
  }

  void RegisterTable(const TableName& name, const std::string& metadata_location) override {
    const TableVersion table = ReadTableVersion(storage(), metadata_location);
    if (Locate(name)) FailNameTaken(name);
    const Swapped swapped = Publish(name, nullptr, *table.metadata);
    if (swapped.outcome == Outcome::kRejected) FailNameTaken(name);
    if (swapped.outcome == Outcome::kUnknown) throw Error(ErrorKind::kOutcomeUnknown, swapped.reason);
    Announce(swapped.location);
  }

 protected:
  std::optional<std::string> Locate(const TableName& name) override {
    return FindHighestVersionFile(*storage(), MetadataFolder(PartsOf(name))).transform([](const VersionFile& file) {
      return file.location;
    });
  }

  bool ReusesLocations() const override { return true; }

  Swapped Publish(const TableName& name, const TableVersion* base, const TableMetadata& next) override {
    if (next.properties.contains("write.metadata.path") ||
        (base != nullptr && base->metadata->location != next.location)) {
      Fail(ErrorKind::kInvalid, "a table in a Hadoop catalog can neither move nor set write.metadata.path");
    }
    WantsGzip(next);  // Refuses a codec that the next commit could not use.
    // Racing writers must contend for one file name, so a change of codec takes effect one version later.
    const bool gzip = base != nullptr && WantsGzip(*base->metadata);
    const std::string bytes = Serialize(next, gzip);
    const std::string folder = MetadataFolder(PartsOf(name));
    const int64_t version = base != nullptr ? VersionOfMetadataFile(base->metadata_location).value_or(0) + 1 : 1;
    const VersionFile file{.version = version,
                           .location = JoinLocation(folder, Format("v{}{}", version, MetadataSuffix(gzip)))};

    // For a name with another ending. On a remote store, the load just before is as recent as a look can be.
    if (!IsRemote(folder) && FindVersionFile(*storage(), folder, version)) return LostRace();
    bool is_taken = false;
    try {
      const bool created = storage()->CreateIfAbsent(file.location, bytes);
      is_taken = true;
      if (!created && !IsRemote(folder)) return LostRace();
      // A proxy may have sent the request twice, so that what is in the way is our own, or was until it was tidied.
      const std::optional<std::string> found = created ? std::nullopt : ReadIfThere(file.location);
      if (found && *found != bytes) return LostRace();
      if ((!created && !found) || !IsInHistory(name, file, next)) {
        return {.outcome = Outcome::kUnknown, .reason = "other writers have moved far past this version"};
      }
    } catch (const Error& error) {
      // A request that got no answer may still arrive.
      if (!is_taken && error.kind() != ErrorKind::kOutcomeUnknown && IsCertainlyAbsent(file.location)) throw;
      const std::scoped_lock lock(mutex_);
      in_doubt_.insert(PartsOf(name));
      return {.outcome = Outcome::kUnknown, .reason = error.what()};
    }
    return {.outcome = Outcome::kApplied, .location = file.location};
  }

  bool WasJustSeen(const TableVersion& version) override {
    const std::scoped_lock lock(mutex_);
    return version.metadata == seen_.lock() && runtime().clock->Monotonic() < std::exchange(seen_until_, {});
  }

  // Some readers trust the hint, so a writer that may have overwritten a later one's puts it right.
  void Announce(const std::string& location) override {
    const std::string folder(ParentOf(location));
    VersionFile file{.version = VersionOfMetadataFile(location).value_or(0), .location = location};
    try {
      for (int64_t hinted = 0; hinted != file.version; file = ProbeUpward(*storage(), folder, file)) {
        hinted = file.version;
        storage()->Replace(JoinLocation(folder, kVersionHintFile), std::to_string(hinted));
      }
    } catch (const Error& error) {
      Log(LogLevel::kWarning,
          Format("other engines may read an older version until the next commit: {}", error.what()));
    }
  }

 private:
  std::optional<TableVersion> LoadRemote(const TableName& name, const TableVersion* known) {
    if (known == nullptr) return FileCatalog::Load(name, known);
    const std::string& location = known->metadata_location;
    const Milliseconds start = runtime().clock->Monotonic();
    const std::optional<std::string> bytes = ReadIfHighest(name, location, *known->metadata);
    if (!bytes) return FileCatalog::Load(name, nullptr);
    if (*bytes == Serialize(*known->metadata, false)) {
      NoteSeen(*known, start);
      return *known;
    }
    return TableVersion{.metadata_location = location,
                        .metadata = std::make_shared<const TableMetadata>(ParseTableMetadata(*bytes, location)),
                        .storage = storage()};
  }

  bool ForgetDoubt(const TableName& name) {
    const std::scoped_lock lock(mutex_);
    return in_doubt_.erase(PartsOf(name)) > 0;
  }

  // The conditional write finds a later version, but not that the table was dropped and made again. That takes a dozen
  // round trips, so a look is good for three.
  void NoteSeen(const TableVersion& version, Milliseconds asked_at) {
    const Milliseconds now = runtime().clock->Monotonic();
    const std::scoped_lock lock(mutex_);
    seen_ = version.metadata;
    seen_until_ = now + std::min((now - asked_at) * 3, Milliseconds(250));
  }

  std::string MetadataFolder(const Namespace& parts) const {
    return JoinLocation(FolderFor(warehouse_, parts), kMetadataFolder);
  }

  // What a dropped table leaves behind is not a namespace either.
  bool IsNamespace(const Namespace& space) const {
    const std::optional<FileInfo> folder = storage()->Stat(FolderFor(warehouse_, space));
    return folder && folder->is_folder &&
           std::ranges::all_of(storage()->List(MetadataFolder(space)), &FileInfo::is_folder);
  }

  void RequireNamespace(const Namespace& space) const {
    if (!space.empty() && !IsNamespace(space)) FailNoNamespace(space);
  }

  std::vector<TableName> TablesIn(const Namespace& space) {
    std::vector<TableName> tables = FoldersIn(space);
    std::erase_if(tables, [&](const TableName& name) { return !Locate(name); });
    return tables;
  }

  std::vector<TableName> FoldersIn(const Namespace& space) const {
    std::vector<TableName> names;
    for (const FileInfo& entry : storage()->List(FolderFor(warehouse_, space))) {
      if (entry.is_folder) names.push_back({.space = space, .name = std::string(FileNameOf(entry.location))});
    }
    return names;
  }

  void RefuseInsideTable(Namespace space) const {
    for (; !space.empty(); space.pop_back()) {
      if (FindHighestVersionFile(*storage(), MetadataFolder(space))) FailTableAndNamespace(space);
    }
  }

  // Whether the version at `location`, which holds `table`, is the last. False may also mean that it is hard to tell.
  bool IsHighest(const TableName& name, const std::string& location, const TableMetadata& table) {
    if (!IsRemote(warehouse_) || GetBoolean(table.properties, "write.metadata.delete-after-commit.enabled", false)) {
      return Locate(name) == location;
    }
    // Versions that are kept are too many to list, and have no gap. Should someone have begun to delete them, the hint
    // has moved on. It may not name this version yet.
    const std::string folder = MetadataFolder(PartsOf(name));
    const int64_t version = VersionOfMetadataFile(location).value_or(0);
    std::optional<int64_t> hinted;
    const auto reading = runtime().executor->Spawn(
        [&] { hinted = ParseInteger(Trim(ReadIfThere(JoinLocation(folder, kVersionHintFile)).value_or(""))); });
    const bool has_next = FindVersionFile(*storage(), folder, version + 1).has_value();
    reading->Join();
    return !has_next && (hinted == version || hinted == version - 1);
  }

  // In one round trip.
  std::optional<std::string> ReadIfHighest(const TableName& name, const std::string& location,
                                           const TableMetadata& table) {
    if (ParentOf(location) != MetadataFolder(PartsOf(name))) return std::nullopt;
    std::optional<std::string> bytes;
    const auto reading = runtime().executor->Spawn([&] { bytes = ReadIfThere(location); });
    const bool is_highest = IsHighest(name, location, table);
    reading->Join();
    return is_highest ? std::move(bytes) : std::nullopt;
  }

  std::optional<std::string> ReadIfThere(const std::string& location) const {
    try {
      return storage()->ReadFile({.location = location});
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kNotFound) throw;
      return std::nullopt;
    }
  }

  // Where old metadata files are deleted, a slow writer can create a version that the table has long left behind.
  bool IsInHistory(const TableName& name, const VersionFile& file, const TableMetadata& written) {
    if (IsHighest(name, file.location, written)) return true;
    const std::optional<TableVersion> head = Load(name, nullptr);
    if (head && head->metadata_location == file.location) return true;
    return head && std::ranges::any_of(head->metadata->metadata_log, [&](const MetadataLogEntry& entry) {
             return VersionOfMetadataFile(entry.location) == file.version &&
                    entry.timestamp_ms == written.last_updated_ms;
           });
  }

  bool IsCertainlyAbsent(const std::string& location) const {
    try {
      return !storage()->Stat(location);
    } catch (const Error&) {
      return false;
    }
  }

  std::string warehouse_;
  std::mutex mutex_;
  std::set<Namespace> in_doubt_;
  std::weak_ptr<const TableMetadata> seen_;
  Milliseconds seen_until_{};
};

}  // namespace

std::shared_ptr<Catalog> OpenHadoopCatalog(std::string warehouse, std::shared_ptr<Storage> storage, Runtime runtime) {
  return std::make_shared<HadoopCatalog>(std::move(warehouse), std::move(storage), std::move(runtime));
}

}  // namespace calve
