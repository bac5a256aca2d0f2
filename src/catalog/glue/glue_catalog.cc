#include "catalog/glue/glue_catalog.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "catalog/file_catalog.h"
#include "catalog/glue/client.h"
#include "catalog/http/service.h"
#include "catalog/metadata_files.h"
#include "catalog/names.h"

namespace calve {
namespace {

constexpr size_t kLongestDatabaseName = 252;
constexpr size_t kLongestGlueTableName = 255;

const std::string& DatabaseOf(const Namespace& space) {
  if (space.size() != 1 || space.front().empty()) {
    Fail(ErrorKind::kUsage, "a namespace in Glue has one level, which {} has not", Quote(NamespaceToString(space)));
  }
  return space.front();
}

// Runs a change other than a commit. If its reply is lost, `shows` must find it made. So it may if the change is
// refused, having been sent twice on the way.
bool ChangeOrConfirm(const std::string& what, const std::function<bool()>& change, const std::function<bool()>& shows) {
  bool is_refused = false;
  try {
    is_refused = !change();
    return !is_refused || shows();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kOutcomeUnknown && !is_refused) throw;
    ConfirmChange(what, error.what(), shows);
    return true;
  }
}

class GlueCatalog final : public FileCatalog {
 public:
  explicit GlueCatalog(const BackEndConfig& config)
      : FileCatalog(config.storage, config.runtime),
        warehouse_(config.Warehouse()),
        checks_names_(!GetBoolean(config.properties, "glue.skip-name-validation", false)),
        glue_(config.properties, config.runtime) {}

  std::string Describe() const override { return "the Glue catalog at " + glue_.url(); }

  std::vector<Namespace> ListNamespaces(const Namespace& parent) override {
    std::vector<Namespace> spaces;
    if (!parent.empty()) {
      Database(parent);
      return spaces;
    }
    for (std::string& name : glue_.ListDatabases()) spaces.push_back({std::move(name)});
    std::ranges::sort(spaces);
    return spaces;
  }

  std::vector<TableName> ListTables(const Namespace& space) override {
    std::vector<TableName> names;
    if (space.empty()) return names;
    if (space.size() > 1) FailNoNamespace(space);
    for (GlueTable& table : glue_.ListTables(DatabaseOf(space))) {
      if (table.is_iceberg()) names.push_back({.space = space, .name = std::move(table.name)});
    }
    std::ranges::sort(names);
    return names;
  }

  bool CreateNamespace(const Namespace& space) override {
    if (glue_.GetDatabase(DatabaseOf(space))) return false;  // Looking first needs no right to create one.
    CheckNewName(space.front(), kLongestDatabaseName);
    return glue_.CreateDatabase(space.front());
  }

  bool DropNamespace(const Namespace& space) override {
    if (space.size() != 1 || !glue_.GetDatabase(space.front())) return false;
    const std::string& name = space.front();
    if (!glue_.ListTables(name).empty()) FailNamespaceNotEmpty(space);
    return ChangeOrConfirm(
        name + " was dropped", [&] { return glue_.DeleteDatabase(name); }, [&] { return !glue_.GetDatabase(name); });
  }

  Properties NamespaceProperties(const Namespace& space) override { return Database(space).properties; }

  void UpdateNamespaceProperties(const Namespace& space, const Properties& set,
                                 const std::vector<std::string>& removed) override {
    GlueDatabase database = Database(space);
    for (const std::string& key : removed) database.properties.erase(key);
    for (const auto& [key, value] : set) database.properties[key] = value;
    glue_.UpdateDatabase(database);
  }

  TableSite SiteFor(const TableName& name) override {
    CheckNewName(name.name, kLongestGlueTableName);
    const std::optional<GlueDatabase> database = glue_.GetDatabase(DatabaseOf(name.space));
    if (!database) CheckNewName(name.space.front(), kLongestDatabaseName);
    if (const std::string home = database ? GetString(database->properties, "location") : ""; !home.empty()) {
      return {.location = FolderFor(home, {name.name}), .storage = storage()};
    }
    if (warehouse_.empty()) {
      Fail(ErrorKind::kUsage, "{} has no `warehouse`, and the database no location, to put {} in", Describe(),
           ToString(name));
    }
    return {.location = FolderFor(warehouse_, {name.space.front() + ".db", name.name}), .storage = storage()};
  }

  bool DropTable(const TableName& name) override {
    const std::optional<GlueTable> table = Entry(name);
    return table && table->is_iceberg() && Delete(name);
  }

  // Glue cannot rename. The table is copied, and the old entry marked as no longer Iceberg's by a conditional update
  // before it goes, so that a commit that comes between is either carried over or refused.
  void RenameTable(const TableName& from, const TableName& to) override {
    std::optional<GlueTable> old = Entry(from);
    if (!old || !old->is_iceberg()) FailNoTable(from);
    Create(to, *old);
    const std::string mark = "RENAMED TO " + ToString(to);
    old->parameters["table_type"] = mark;
    const auto is_marked = [&] {
      return GetString(Entry(from).value_or(GlueTable()).parameters, "table_type") == mark;
    };
    try {
      if (!ChangeOrConfirm(
              Format("{} was taken out of use when it was copied to {}", ToString(from), ToString(to)),
              [&] { return glue_.UpdateTable(DatabaseOf(from.space), *old); }, is_marked)) {
        Fail(ErrorKind::kConflict, "{} was changed while it was being renamed. Try again", ToString(from));
      }
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kOutcomeUnknown) Delete(to);
      throw;
    }
    Delete(from);
  }

  void RegisterTable(const TableName& name, const std::string& metadata_location) override {
    GlueTable table;
    table.PointAt(metadata_location, *ReadTableVersion(storage(), metadata_location).metadata);
    Create(name, std::move(table));
  }

 private:
  std::optional<std::string> Locate(const TableName& name) override {
    const std::optional<GlueTable> table = Entry(name);
    if (!table) return std::nullopt;
    if (!table->is_iceberg() || table->metadata_location().empty()) {
      Fail(ErrorKind::kInvalid, "{} in {} is not an Iceberg table", ToString(name), Describe());
    }
    return table->metadata_location();
  }

  Swapped Publish(const TableName& name, const TableVersion* base, const TableMetadata& next) override {
    if (base == nullptr) CheckNewName(name.name, kLongestGlueTableName);
    const Step step{.name = name, .base = base, .next = next};
    return WriteAndSwap({&step, 1}, [&](std::span<const std::string> written) {
      std::optional<GlueTable> table = base != nullptr ? Entry(name) : GlueTable{.name = name.name};
      if (base != nullptr &&
          (!table || !table->is_iceberg() || table->metadata_location() != base->metadata_location)) {
        return false;
      }
      table->PointAt(written[0], next);
      const std::string& database = DatabaseOf(name.space);
      return (base != nullptr ? glue_.UpdateTable(database, *table) : glue_.CreateTable(database, *table)) ||
             HasLanded(name, written[0], base == nullptr);
    });
  }

  GlueDatabase Database(const Namespace& space) {
    std::optional<GlueDatabase> database = space.size() == 1 ? glue_.GetDatabase(space.front()) : std::nullopt;
    if (!database) FailNoNamespace(space);
    return *std::move(database);
  }

  std::optional<GlueTable> Entry(const TableName& name) {
    return name.space.size() == 1 ? glue_.GetTable(name.space.front(), name.name) : std::nullopt;
  }

  void Create(const TableName& name, GlueTable table) {
    CheckNewName(name.name, kLongestGlueTableName);
    table.name = name.name;
    const auto create = [&] { return glue_.CreateTable(DatabaseOf(name.space), table); };
    const auto shows = [&] {
      return Entry(name).value_or(GlueTable()).metadata_location() == table.metadata_location();
    };
    if (Entry(name)) FailNameTaken(name);
    if (!ChangeOrConfirm(ToString(name) + " was created", create, shows)) FailNameTaken(name);
  }

  bool Delete(const TableName& name) {
    return ChangeOrConfirm(
        ToString(name) + " was dropped", [&] { return glue_.DeleteTable(DatabaseOf(name.space), name.name); },
        [&] { return !Entry(name); });
  }

  void CheckNewName(const std::string& name, size_t longest) const {
    if (!checks_names_) return;
    if (name.empty() || name.size() > longest ||
        name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") != std::string::npos) {
      Fail(ErrorKind::kUsage,
           "{} cannot be a name in Glue: use up to {} small letters, digits and _, or set glue.skip-name-validation",
           Quote(name), longest);
    }
  }

  std::string warehouse_;
  bool checks_names_;
  GlueClient glue_;
};

}  // namespace

std::shared_ptr<Catalog> OpenGlueCatalog(const BackEndConfig& config) { return std::make_shared<GlueCatalog>(config); }

}  // namespace calve
