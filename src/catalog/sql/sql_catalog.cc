#include "catalog/sql/sql_catalog.h"

#include <algorithm>

#include "base/error.h"
#include "catalog/file_catalog.h"
#include "catalog/metadata_files.h"
#include "catalog/names.h"
#include "catalog/sql/catalog_rows.h"
#include "catalog/sql/database_uri.h"

namespace calve {
namespace {

// The property whose row keeps an empty namespace in being.
constexpr const char* kExistsProperty = "exists";

struct SqlCatalogSettings {
  std::string name;
  std::string warehouse;
  bool creates_tables = true;
  bool may_add_type_column = false;
  bool requires_namespace = false;
};

class SqlCatalog final : public FileCatalog {
 public:
  SqlCatalog(SqlCatalogSettings settings, SqlDatabase database, std::shared_ptr<Storage> files, Runtime world)
      : FileCatalog(std::move(files), std::move(world)),
        settings_(std::move(settings)),
        rows_(settings_.name, std::move(database), settings_.creates_tables) {}

  std::string Describe() const override {
    return Format("{} catalog {} at {}", rows_.database().product, Quote(settings_.name), rows_.database().place);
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

  bool CreateNamespace(const Namespace& space) override {
    if (space.empty() || Exists(space)) return false;
    FolderOfNamespace(space);
    try {
      rows_.Transact([&] { rows_.InsertNamespaceProperty(space, kExistsProperty, "true"); });
      return true;
    } catch (const Error& error) {
      // Asking again does no harm.
      if (error.kind() == ErrorKind::kOutcomeUnknown) throw Error(ErrorKind::kUnavailable, error.what());
      if (error.kind() != ErrorKind::kAlreadyExists) throw;
    }
    if (rows_.database().folds_text && !Exists(space)) FailTakenInOtherCase(NamespaceToString(space));
    return false;
  }

  bool DropNamespace(const Namespace& space) override {
    if (!Exists(space)) return false;
    rows_.Transact([&] {
      if (!rows_.RowsIn(space).empty() || !ListNamespaces(space).empty()) FailNamespaceNotEmpty(space);
      rows_.DeleteNamespace(space);
    });
    return true;
  }

  Properties NamespaceProperties(const Namespace& space) override {
    Properties properties = rows_.NamespaceProperties(space);
    if (properties.empty() && !Exists(space)) FailNoNamespace(space);
    properties.erase(kExistsProperty);
    return properties;
  }

  void UpdateNamespaceProperties(const Namespace& space, const Properties& set,
                                 const std::vector<std::string>& removed) override {
    if (set.contains(kExistsProperty) || std::ranges::contains(removed, kExistsProperty)) {
      Fail(ErrorKind::kUsage, "a SQL catalog keeps the namespace property '{}' for itself", kExistsProperty);
    }
    if (!Exists(space)) FailNoNamespace(space);
    Properties written = set;
    written[kExistsProperty] = "true";  // Or the namespace could go with its last property.
    try {
      rows_.Transact([&] {
        for (const std::string& key : removed) rows_.DeleteNamespaceProperty(space, key);
        for (const auto& [key, value] : written) {
          rows_.DeleteNamespaceProperty(space, key);
          rows_.InsertNamespaceProperty(space, key, value);
        }
      });
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kAlreadyExists) throw;
      Fail(ErrorKind::kConflict, "another writer has changed the namespace {}{}", Quote(NamespaceToString(space)),
           rows_.database().folds_text ? ", or it has one of these properties in another case" : "");
    }
  }

  TableSite SiteFor(const TableName& name) override {
    const std::string location = FolderFor(FolderOfNamespace(name.space), {name.name});
    if (settings_.warehouse.empty() && !rows_.NamespaceProperties(name.space).contains("location")) {
      Fail(ErrorKind::kUsage, "the catalog {} has no place for new tables. Give it the property `warehouse`",
           Quote(settings_.name));
    }
    if (Exists(PartsOf(name))) FailTableAndNamespace(PartsOf(name));
    return {.location = location, .storage = storage()};
  }

  std::vector<TableName> ListTables(const Namespace& space) override { return List(RowKind::kTable, space); }
  std::vector<TableName> ListViews(const Namespace& space) override { return List(RowKind::kView, space); }
  bool DropTable(const TableName& name) override { return Drop(RowKind::kTable, name); }
  bool DropView(const TableName& name) override { return Drop(RowKind::kView, name); }

  void RenameTable(const TableName& from, const TableName& to) override {
    if (!Rename(RowKind::kTable, from, to)) FailNoTable(from);
  }

  void RenameView(const TableName& from, const TableName& to) override {
    if (!Rename(RowKind::kView, from, to)) FailNoView(from);
  }

  void RegisterTable(const TableName& name, const std::string& metadata_location) override {
    ReadTableVersion(storage(), metadata_location);
    if (!Claim(name, [&] { rows_.Insert(name, RowKind::kTable, metadata_location); })) FailNameTaken(name);
  }

  bool CommitsManyTables() override { return true; }

 protected:
  std::optional<std::string> Locate(const TableName& name) override { return Find(RowKind::kTable, name); }

  Swapped Publish(const TableName& name, const TableVersion* base, const TableMetadata& next) override {
    const Step step{.name = name, .base = base, .next = next};
    return PublishAll({&step, 1});
  }

  Swapped PublishAll(std::span<const Step> steps) override {
    for (const Step& step : steps) {
      if (step.base != nullptr) RefuseIfCopy(step.name, step.next);
      if (step.base == nullptr) RequireNamespaceIfStrict(step.name);
    }
    return WriteAndSwap(steps, [&](std::span<const std::string> locations) { return SwapRows(steps, locations); });
  }

  bool HoldsViews() const override { return true; }
  std::optional<std::string> LocateView(const TableName& name) override { return Find(RowKind::kView, name); }

  bool SwapView(const TableName& name, const StoredView* base, const ViewMetadata& /*next*/,
                const std::string& location) override {
    if (base != nullptr) {
      bool swapped = false;
      rows_.Transact([&] { swapped = rows_.SwapLocation(name, base->metadata_location, location); });
      return swapped;
    }
    rows_.Transact([&] {
      if (rows_.HasTypeColumn()) return;
      if (!settings_.may_add_type_column) {
        Fail(ErrorKind::kUsage,
             "{} has the first schema of the JDBC catalog, which holds no views. Set the catalog property "
             "jdbc.schema-version to V1 to add the column iceberg_type; clients that predate it take views for tables",
             Describe());
      }
      rows_.AddTypeColumn();
    });
    return Claim(name, [&] { rows_.Insert(name, RowKind::kView, location); });
  }

 private:
  bool Exists(const Namespace& space) { return rows_.Namespaces().contains(space); }

  std::optional<std::string> Find(RowKind kind, const TableName& name) {
    std::optional<CatalogRow> row = rows_.Find(name);
    if (!row || row->kind != kind) return std::nullopt;
    return std::move(row->metadata_location);
  }

  std::vector<TableName> List(RowKind kind, const Namespace& space) {
    std::vector<TableName> names;
    for (CatalogRow& row : rows_.RowsIn(space)) {
      if (row.kind == kind) names.push_back({.space = space, .name = std::move(row.name)});
    }
    if (names.empty() && !space.empty() && !Exists(space)) FailNoNamespace(space);
    std::ranges::sort(names);
    return names;
  }

  bool Drop(RowKind kind, const TableName& name) {
    bool dropped = false;
    if (Find(kind, name)) rows_.Transact([&] { dropped = rows_.Delete(kind, name); });
    return dropped;
  }

  bool Rename(RowKind kind, const TableName& from, const TableName& to) {
    bool found = false;
    const bool was_free = Claim(to, [&] {
      if (rows_.Find(to)) FailNameTaken(to);
      found = rows_.Rename(kind, from, to);
    });
    if (!was_free) FailNameTaken(to);
    return found;
  }

  // Runs a transaction that gives `name` to a row. False if another has it.
  bool Claim(const TableName& name, const std::function<void()>& work) {
    RequireNamespaceIfStrict(name);
    try {
      rows_.Transact(work);
      return true;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kAlreadyExists) throw;
    }
    if (rows_.database().folds_text && !rows_.Find(name)) FailTakenInOtherCase(ToString(name));
    return false;
  }

  void RequireNamespaceIfStrict(const TableName& name) {
    if (settings_.requires_namespace && !Exists(name.space)) FailNoNamespace(name.space);
  }

  [[noreturn]] void FailTakenInOtherCase(const std::string& name) const {
    Fail(ErrorKind::kAlreadyExists,
         "{} has a name that differs from {} only in case, accents or trailing spaces, and its collation cannot hold "
         "both. Use that name, or choose another",
         Describe(), Quote(name));
  }

  bool SwapRows(std::span<const Step> steps, std::span<const std::string> locations) {
    size_t at = 0;
    try {
      rows_.Transact([&] {
        for (at = 0; at < steps.size(); ++at) {
          const Step& step = steps[at];
          if (step.base == nullptr) {
            rows_.Insert(step.name, RowKind::kTable, locations[at]);
          } else if (!rows_.SwapLocation(step.name, step.base->metadata_location, locations[at])) {
            throw Error(ErrorKind::kConflict, "the table has moved on");  // Takes back the swaps before it.
          }
        }
      });
      return true;
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kConflict) return false;
      if (error.kind() != ErrorKind::kAlreadyExists || at == steps.size() || steps[at].base != nullptr) throw;
    }
    // No retry would cure a name that anything but the same table holds.
    const std::optional<CatalogRow> holder = rows_.Find(steps[at].name);
    if (holder && holder->kind == RowKind::kView) FailNameTaken(steps[at].name);
    if (!holder && rows_.database().folds_text) FailTakenInOtherCase(ToString(steps[at].name));
    return false;
  }

  // A copy of a warehouse names the original's files. Its commits would delete the one that is current there.
  void RefuseIfCopy(const TableName& name, const TableMetadata& table) const {
    const bool is_local = table.location.starts_with("file:") || table.location.starts_with('/');
    if (!is_local || settings_.warehouse.empty() || table.location.starts_with(JoinLocation(settings_.warehouse, "")) ||
        !GetBoolean(table.properties, "write.metadata.delete-after-commit.enabled", false)) {
      return;
    }
    std::string home = storage()->Canonical(table.location);
    for (size_t level = 0; level <= name.space.size(); ++level) home = std::string(ParentOf(home));
    const std::string other = JoinLocation(home, "catalog.db");
    if (home.empty() || !storage()->Stat(other) || storage()->Canonical(other) == rows_.database().place) return;
    Fail(ErrorKind::kInvalid,
         "{} lies in the warehouse of another catalog, {}, whose files a commit here could delete. A copy of a "
         "warehouse still names the original's files: use the original, or load the rows into a new table",
         ToString(name), other);
  }

  // Fails for a namespace in which no table could be placed.
  std::string FolderOfNamespace(const Namespace& space) {
    std::string location = GetString(rows_.NamespaceProperties(space), "location");
    if (!location.empty()) return location;
    for (Namespace outer = space; outer.size() > 1;) {
      TableName table{.name = outer.back()};
      outer.pop_back();
      table.space = outer;
      if (Locate(table)) FailTableAndNamespace(PartsOf(table));
    }
    return FolderFor(settings_.warehouse, space);
  }

  SqlCatalogSettings settings_;
  CatalogRows rows_;
};

}  // namespace

std::shared_ptr<Catalog> OpenSqlCatalog(const BackEndConfig& config) {
  SqlDatabase database = DatabaseOf(config);
  const Properties& properties = config.properties;
  const std::string version = ToUpper(GetString(properties, "jdbc.schema-version", "V0"));
  if (version != "V0" && version != "V1") {
    Fail(ErrorKind::kUsage, "the property jdbc.schema-version must be V0 or V1, not {}", Quote(version));
  }
  SqlCatalogSettings settings{.name = config.name,
                              .warehouse = config.Warehouse(),
                              .creates_tables = GetBoolean(properties, "jdbc.init-catalog-tables", true),
                              .may_add_type_column = version == "V1",
                              .requires_namespace = GetBoolean(properties, "jdbc.strict-mode", false)};
  return std::make_shared<SqlCatalog>(std::move(settings), std::move(database), config.storage, config.runtime);
}

}  // namespace calve
