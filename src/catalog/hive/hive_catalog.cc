#include "catalog/hive/hive_catalog.h"

#include <algorithm>
#include <map>
#include <mutex>

#include "base/error.h"
#include "catalog/file_catalog.h"
#include "catalog/hive/metastore.h"
#include "catalog/hive/metastore_lock.h"
#include "catalog/metadata_files.h"
#include "catalog/names.h"
#include "spec/encryption.h"
#include "spec/view/view_metadata.h"

namespace calve {
namespace {

constexpr std::string_view kLockProperty = "engine.hive.lock-enabled";

struct HiveSettings {
  std::string name;
  std::string warehouse;
  bool takes_locks = true;
  MetastoreLockOptions lock;
  HiveTableOptions table;
};

// Nothing for what cannot be a database. The server reads a leading @ as the start of a catalog's name.
std::optional<std::string> DatabaseFor(const Namespace& space) {
  if (space.size() != 1 || space.front().empty() || space.front().starts_with('@')) return std::nullopt;
  return ToLower(space.front());
}

TableName Folded(const TableName& name) { return {.space = {ToLower(name.space.front())}, .name = ToLower(name.name)}; }

// For a new database or table. Only some servers take more than this.
void RequireHiveName(const Namespace& space, const std::string& name) {
  if (space.size() != 1) {
    Fail(ErrorKind::kUsage, "a Hive Metastore has one level of namespaces, so it cannot hold {}",
         Quote(NamespaceToString(space)));
  }
  const auto is_plain = [](char c) { return c == '_' || (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z'); };
  if (name.empty() || !std::ranges::all_of(ToLower(name), is_plain)) {
    Fail(ErrorKind::kUsage, "a Hive Metastore cannot hold the name {}. Use letters, digits and _", Quote(name));
  }
}

class HiveCatalog final : public FileCatalog {
 public:
  using Kind = HiveTable::Kind;

  HiveCatalog(HiveSettings settings, const BackEndConfig& config)
      : FileCatalog(config.storage, config.runtime),
        settings_(std::move(settings)),
        metastore_(MetastoreOptionsOf(config.properties), config.runtime) {}

  std::string Describe() const override {
    return Format("Hive catalog {} at {}", Quote(settings_.name), metastore_.place());
  }

  std::vector<Namespace> ListNamespaces(const Namespace& parent) override {
    std::vector<Namespace> spaces;
    if (!parent.empty()) {
      NamespaceProperties(parent);  // Fails if there is no such namespace.
      return spaces;
    }
    for (std::string& name : metastore_.DatabaseNames()) spaces.push_back({std::move(name)});
    return spaces;
  }

  bool CreateNamespace(const Namespace& space) override {
    if (space.empty() || FindDatabase(space)) return false;
    const std::string folder = NewDatabaseFolder(space);
    // If the server makes the folder and then loses a race for the name, it deletes the folder with the winner's
    // tables.
    try {
      if (!folder.empty()) storage()->CreateFolder(folder);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kUnavailable) throw;  // Otherwise only the server may have the right.
    }
    return metastore_.CreateDatabase(ToLower(space.front()), folder);
  }

  bool DropNamespace(const Namespace& space) override {
    const std::optional<std::string> name = DatabaseFor(space);
    return name && metastore_.DropDatabase(*name);
  }

  Properties NamespaceProperties(const Namespace& space) override {
    std::optional<Properties> properties = FindDatabase(space);
    if (!properties) FailNoNamespace(space);
    return *std::move(properties);
  }

  void UpdateNamespaceProperties(const Namespace& space, const Properties& set,
                                 const std::vector<std::string>& removed) override {
    const std::optional<std::string> name = DatabaseFor(space);
    if (!name || !metastore_.AlterDatabase(*name, set, removed)) FailNoNamespace(space);
  }

  TableSite SiteFor(const TableName& name) override {
    RequireHiveName(name.space, name.name);
    std::string home = GetString(FindDatabase(name.space).value_or(Properties()), "location");
    if (home.empty()) home = NewDatabaseFolder(name.space);
    if (home.empty()) {
      Fail(ErrorKind::kUsage, "the catalog {} has no place for new tables. Give it the property `warehouse`",
           Quote(settings_.name));
    }
    return {.location = FolderFor(home, {Folded(name).name}), .storage = storage()};
  }

  std::vector<TableName> ListTables(const Namespace& space) override { return List(Kind::kTable, space); }
  std::vector<TableName> ListViews(const Namespace& space) override { return List(Kind::kView, space); }
  bool DropTable(const TableName& name) override { return Locate(name) && metastore_.Drop(Folded(name)); }
  bool DropView(const TableName& name) override { return LocateView(name) && metastore_.Drop(Folded(name)); }

  void RenameTable(const TableName& from, const TableName& to) override {
    if (!Rename(Kind::kTable, from, to)) FailNoTable(from);
  }

  void RenameView(const TableName& from, const TableName& to) override {
    if (!Rename(Kind::kView, from, to)) FailNoView(from);
  }

  void RegisterTable(const TableName& name, const std::string& metadata_location) override {
    RequireHiveName(name.space, name.name);
    const TableVersion table = ReadTableVersion(storage(), metadata_location);
    if (Find(name) || !SwapTable(name, nullptr, *table.metadata, metadata_location)) FailNameTaken(name);
  }

 protected:
  // Rows must not be written into the folder of a table of Hive's own, as they would be if it passed for absent.
  std::optional<std::string> Locate(const TableName& name) override {
    const std::optional<HiveTable> table = Find(name);
    if (!table || table->kind() == Kind::kView) return std::nullopt;
    if (table->kind() == Kind::kForeign) {
      Fail(ErrorKind::kInvalid, "{} is in the Hive Metastore, but is not an Iceberg table", Quote(ToString(name)));
    }
    if (std::string key = table->Parameter(kMasterKeyProperty); !key.empty()) {
      const std::scoped_lock lock(mutex_);
      master_keys_[name] = {.location = table->metadata_location(), .id = std::move(key)};
    }
    return table->metadata_location();
  }

  // Whoever can replace a metadata file must not be able to turn encryption off.
  void CheckLoaded(const TableName& name, const TableVersion& table) override {
    const std::scoped_lock lock(mutex_);
    const auto key = master_keys_.find(name);
    if (key == master_keys_.end() || key->second.location != table.metadata_location) return;
    if (MasterKeyOf(table.metadata->properties) == key->second.id) return;
    Fail(ErrorKind::kInvalid, "the Hive Metastore has {} encrypted with the key {}, but its metadata file does not: {}",
         ToString(name), Quote(key->second.id), table.metadata_location);
  }

  Swapped Publish(const TableName& name, const TableVersion* base, const TableMetadata& next) override {
    if (base == nullptr) RequireHiveName(name.space, name.name);
    const Step step{.name = name, .base = base, .next = next};
    return WriteAndSwap({&step, 1},
                        [&](std::span<const std::string> written) { return SwapTable(name, base, next, written[0]); });
  }

  bool HoldsViews() const override { return true; }

  std::optional<std::string> LocateView(const TableName& name) override {
    const std::optional<HiveTable> view = Find(name);
    return view && view->kind() == Kind::kView ? std::optional(view->metadata_location()) : std::nullopt;
  }

  bool SwapView(const TableName& name, const StoredView* base, const ViewMetadata& next,
                const std::string& location) override {
    return Swap({.kind = Kind::kView,
                 .name = Folded(name),
                 .from = base != nullptr ? base->metadata_location : "",
                 .to = location,
                 .takes_lock = settings_.takes_locks},
                [&](HiveTable& view) { view.PointAt(location, next, settings_.table); });
  }

 private:
  struct Move {
    Kind kind;
    TableName name;
    std::string from;  // Empty for a creation.
    std::string to;
    bool takes_lock;
  };

  struct MasterKey {
    std::string location;
    std::string id;
  };

  std::optional<Properties> FindDatabase(const Namespace& space) {
    return DatabaseFor(space).and_then([&](const std::string& name) { return metastore_.DatabaseProperties(name); });
  }

  // Empty if there is no warehouse. The database "default" lies at the root of the server's own.
  std::string NewDatabaseFolder(const Namespace& space) {
    RequireHiveName(space, space.front());
    std::string root = settings_.warehouse;
    if (root.empty()) root = GetString(FindDatabase({"default"}).value_or(Properties()), "location");
    return root.empty() ? root : JoinLocation(root, ToLower(space.front()) + ".db");
  }

  std::optional<HiveTable> Find(const TableName& name) {
    return DatabaseFor(name.space) ? metastore_.Get(Folded(name)) : std::nullopt;
  }

  std::vector<TableName> List(Kind kind, const Namespace& space) {
    std::vector<TableName> names;
    if (space.empty()) return names;
    NamespaceProperties(space);  // Fails if there is no such namespace.
    for (std::string& name : metastore_.Names(ToLower(space.front()), kind)) {
      names.push_back({.space = space, .name = std::move(name)});
    }
    return names;
  }

  std::unique_ptr<MetastoreLock> LockIf(bool takes_lock, const TableName& name) {
    if (!takes_lock) return nullptr;
    return std::make_unique<MetastoreLock>(metastore_.client(), name.space.front(), name.name, settings_.lock,
                                           runtime());
  }

  bool Rename(Kind kind, const TableName& from, const TableName& to) {
    RequireHiveName(to.space, to.name);
    if (Find(to)) FailNameTaken(to);
    const std::optional<HiveTable> seen = Find(from);
    if (!seen) return false;
    NamespaceProperties(to.space);  // Fails if there is no such namespace.
    // A rename writes the whole record, so it could undo a commit.
    const std::string wish = ToLower(seen->Parameter(kLockProperty));
    const auto lock = LockIf(wish.empty() ? settings_.takes_locks : wish == "true", Folded(from));
    const std::optional<HiveTable> old = Find(from);
    if (!old || old->kind() != kind) return false;
    HiveTable renamed = *old;
    renamed.Rename(Folded(to));
    if ((lock && !lock->IsHeld()) || !metastore_.Alter(Folded(from), *old, std::move(renamed))) {
      Fail(ErrorKind::kConflict, "another writer changed {} while it was being renamed", Quote(ToString(from)));
    }
    return true;
  }

  bool SwapTable(const TableName& name, const TableVersion* base, const TableMetadata& next,
                 const std::string& location) {
    const TableMetadata* old = base != nullptr ? base->metadata.get() : nullptr;
    const bool takes_lock = GetBoolean(next.properties, kLockProperty, settings_.takes_locks);
    return Swap({.kind = Kind::kTable,
                 .name = Folded(name),
                 .from = base != nullptr ? base->metadata_location : "",
                 .to = location,
                 // The commit that turns locks off must still wait for those who hold one.
                 .takes_lock = takes_lock ||
                               (old != nullptr && GetBoolean(old->properties, kLockProperty, settings_.takes_locks))},
                [&](HiveTable& table) { table.PointAt(location, old, next, settings_.table); });
  }

  bool Swap(const Move& move, const std::function<void(HiveTable&)>& edit) {
    std::unique_ptr<MetastoreLock> lock = LockIf(move.takes_lock, move.name);
    const std::optional<HiveTable> old = metastore_.Get(move.name);
    if (old && move.from.empty() && old->kind() != move.kind) FailNameTaken(move.name);  // No retry would cure that.
    if ((old ? old->metadata_location() : "") != move.from) return false;
    HiveTable next =
        old ? *old
            : HiveTable::New(move.kind, move.name, metastore_.client().options().user, runtime().clock->WallMillis());
    edit(next);
    if (lock && !lock->IsHeld()) {
      Fail(ErrorKind::kUnavailable, "lost the lock on {} in the Hive Metastore at {}", ToString(move.name),
           metastore_.place());
    }
    const auto send = [&] {
      return old ? metastore_.Alter(move.name, *old, next) : metastore_.Create(move.name, next);
    };
    if (!SendUntilSettled(move, send, lock.get())) return false;
    if (!lock || lock->IsHeld()) return true;

    // Whoever got the lock after us may have read the table before our change, and may yet overwrite it.
    lock.reset();
    try {
      lock = LockIf(true, move.name);
    } catch (const Error& error) {
      Fail(ErrorKind::kOutcomeUnknown, "lost the lock on {} while committing: {}", ToString(move.name), error.what());
    }
    return IsMade(move);
  }

  // Only the pointer tells what came of a swap that the server does not confirm: it retries within itself, and can fail
  // after the change has counted.
  bool SendUntilSettled(const Move& move, const std::function<bool()>& send, MetastoreLock* lock) {
    try {
      if (send()) return true;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kOutcomeUnknown && error.kind() != ErrorKind::kIo) throw;
      if (IsMade(move)) return true;
      if (error.kind() == ErrorKind::kIo || (lock != nullptr && !lock->IsHeld())) throw;
      // The request may still be on its way, and must not land while another writer has the lock. Once the same change
      // has been made, the server refuses it.
      try {
        if (send()) return true;
      } catch (const Error& again) {
        throw Error(ErrorKind::kOutcomeUnknown, again.what());
      }
    }
    return IsMade(move);
  }

  bool IsMade(const Move& move) {
    return move.kind == Kind::kView ? ViewHasLanded(move.name, move.to)
                                    : HasLanded(move.name, move.to, move.from.empty());
  }

  HiveSettings settings_;
  Metastore metastore_;
  std::mutex mutex_;
  std::map<TableName, MasterKey> master_keys_;
};

Milliseconds PositiveMilliseconds(const Properties& properties, std::string_view key, Milliseconds fallback) {
  const int64_t count = GetInteger(properties, key, fallback.count());
  if (count < 100) Fail(ErrorKind::kUsage, "the property {} must be at least 100, not {}", key, count);
  return std::min<Milliseconds>(Milliseconds(count), std::chrono::days(1));
}

}  // namespace

std::shared_ptr<Catalog> OpenHiveCatalog(const BackEndConfig& config) {
  const Properties& properties = config.properties;
  HiveSettings settings{.name = config.name,
                        .warehouse = config.Warehouse(),
                        .takes_locks = GetBoolean(properties, "iceberg.engine.hive.lock-enabled", true)};
  settings.lock.timeout = PositiveMilliseconds(properties, "iceberg.hive.lock-timeout-ms", settings.lock.timeout);
  settings.lock.lease = PositiveMilliseconds(properties, "hive.lock-lease-ms", settings.lock.lease);
  settings.table.for_hive2 = GetBoolean(properties, "hive.hive2-compatible", false);
  settings.table.longest_parameter =
      static_cast<size_t>(std::max<int64_t>(0, GetInteger(properties, "iceberg.hive.table-property-max-size",
                                                          static_cast<int64_t>(settings.table.longest_parameter))));
  return std::make_shared<HiveCatalog>(std::move(settings), config);
}

}  // namespace calve
