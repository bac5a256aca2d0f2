#include "catalog/sql/sql_catalog.h"

#include <algorithm>

#include "base/error.h"
#include "catalog/file_catalog.h"
#include "catalog/metadata_files.h"
#include "catalog/names.h"
#include "catalog/sql/catalog_rows.h"

namespace calve {
namespace {

class SqlCatalog final : public FileCatalog {
 public:
  SqlCatalog(SqlCatalogOptions options, std::shared_ptr<Storage> files, Runtime runtime)
      : FileCatalog(std::move(files), std::move(runtime)),
        options_(std::move(options)),
        rows_(options_.name, options_.database_path, options_.busy_timeout_ms, storage()) {}

  std::string Describe() const override {
    return Format("SQLite catalog {} at {}", Quote(options_.name), options_.database_path);
  }

  std::vector<Namespace> ListNamespaces(const Namespace& parent) override {
    const std::set<Namespace> all = rows_.Namespaces();
    if (!parent.empty() && !all.contains(parent)) FailNoNamespace(parent);
    std::vector<Namespace> children;
    for (const Namespace& space : all) {
      if (space.size() == parent.size() + 1 && std::equal(parent.begin(), parent.end(), space.begin())) {
        children.push_back(space);
      }
    }
    return children;
  }

  std::vector<TableName> ListTables(const Namespace& space) override {
    std::vector<TableName> tables;
    for (std::string& name : rows_.TableNames(space)) tables.push_back({.space = space, .name = std::move(name)});
    if (tables.empty() && !space.empty() && !Exists(space)) FailNoNamespace(space);
    std::ranges::sort(tables);
    return tables;
  }

  bool CreateNamespace(const Namespace& space) override {
    if (space.empty() || Exists(space)) return false;
    FolderOfNamespace(space);
    bool created = false;
    rows_.Transact([&] {
      created = !Exists(space);
      if (created) rows_.InsertNamespace(space);
    });
    return created;
  }

  bool DropNamespace(const Namespace& space) override {
    if (!Exists(space)) return false;
    rows_.Transact([&] {
      if (rows_.HoldsTablesOrViews(space) || !ListNamespaces(space).empty()) FailNamespaceNotEmpty(space);
      rows_.DeleteNamespace(space);
    });
    return true;
  }

  TableSite SiteFor(const TableName& name) override {
    const std::string location = FolderFor(FolderOfNamespace(name.space), {name.name});
    if (options_.warehouse.empty() && !rows_.NamespaceProperty(name.space, "location")) {
      Fail(ErrorKind::kUsage, "the catalog {} has no place for new tables. Give it the property `warehouse`",
           Quote(options_.name));
    }
    if (Exists(PartsOf(name))) FailTableAndNamespace(PartsOf(name));
    return {.location = location, .storage = storage()};
  }

  bool DropTable(const TableName& name) override {
    bool dropped = false;
    if (Locate(name)) rows_.Transact([&] { dropped = rows_.DeleteTable(name); });
    return dropped;
  }

  void RenameTable(const TableName& from, const TableName& to) override {
    rows_.Transact([&] {
      if (rows_.IsTaken(to)) FailNameTaken(to);
      if (!rows_.RenameTable(from, to)) Fail(ErrorKind::kNotFound, "there is no table {}", Quote(ToString(from)));
    });
  }

  void RegisterTable(const TableName& name, const std::string& metadata_location) override {
    ReadTableVersion(storage(), metadata_location);
    rows_.Transact([&] {
      if (rows_.IsTaken(name)) FailNameTaken(name);
      rows_.InsertTable(name, metadata_location);
    });
  }

 protected:
  std::optional<std::string> Locate(const TableName& name) override { return rows_.MetadataLocation(name); }

  Swapped Publish(const TableName& name, const TableVersion* base, const TableMetadata& next) override {
    if (base != nullptr) RefuseIfCopy(name, next);
    const std::string location = WriteMetadataFile(base, next);
    bool swapped = false;
    try {
      rows_.Transact([&] {
        swapped = base != nullptr ? rows_.SwapLocation(name, base->metadata_location, location)
                                  : InsertIfAbsent(name, location);
      });
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kOutcomeUnknown) return {.outcome = Outcome::kUnknown, .reason = error.what()};
      storage()->DeleteQuietly({&location, 1});
      throw;
    }
    if (swapped) return {.outcome = Outcome::kApplied, .location = location};
    storage()->DeleteQuietly({&location, 1});
    return LostRace();
  }

 private:
  bool Exists(const Namespace& space) { return rows_.Namespaces().contains(space); }

  // A copy of a warehouse names the original's files. Its commits would delete the one that is current there.
  void RefuseIfCopy(const TableName& name, const TableMetadata& table) const {
    const bool is_local = table.location.starts_with("file:") || table.location.starts_with('/');
    if (!is_local || options_.warehouse.empty() || table.location.starts_with(JoinLocation(options_.warehouse, "")) ||
        !GetBoolean(table.properties, "write.metadata.delete-after-commit.enabled", false)) {
      return;
    }
    std::string home = storage()->Canonical(table.location);
    for (size_t level = 0; level <= name.space.size(); ++level) home = std::string(ParentOf(home));
    const std::string other = JoinLocation(home, "catalog.db");
    if (home.empty() || !storage()->Stat(other) || storage()->Canonical(other) == options_.database_path) return;
    Fail(ErrorKind::kInvalid,
         "{} lies in the warehouse of another catalog, {}, whose files a commit here could delete. A copy of a "
         "warehouse still names the original's files: use the original, or load the rows into a new table",
         ToString(name), other);
  }

  bool InsertIfAbsent(const TableName& name, const std::string& location) {
    if (Locate(name)) return false;
    if (rows_.IsTaken(name)) FailNameTaken(name);  // By a view, which no retry would cure.
    rows_.InsertTable(name, location);
    return true;
  }

  // Fails for a namespace in which no table could be placed.
  std::string FolderOfNamespace(const Namespace& space) {
    if (auto location = rows_.NamespaceProperty(space, "location")) return *std::move(location);
    for (Namespace outer = space; outer.size() > 1;) {
      TableName table{.name = outer.back()};
      outer.pop_back();
      table.space = outer;
      if (Locate(table)) FailTableAndNamespace(PartsOf(table));
    }
    return FolderFor(options_.warehouse, space);
  }

  SqlCatalogOptions options_;
  CatalogRows rows_;
};

}  // namespace

std::shared_ptr<Catalog> OpenSqlCatalog(SqlCatalogOptions options, std::shared_ptr<Storage> storage, Runtime runtime) {
  return std::make_shared<SqlCatalog>(std::move(options), std::move(storage), std::move(runtime));
}

}  // namespace calve
