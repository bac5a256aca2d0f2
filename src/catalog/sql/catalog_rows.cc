#include "catalog/sql/catalog_rows.h"

#include "base/error.h"

namespace calve {
namespace {

constexpr std::string_view kCreateTables = R"(CREATE TABLE IF NOT EXISTS iceberg_tables (
  catalog_name VARCHAR(255) NOT NULL,
  table_namespace VARCHAR(255) NOT NULL,
  table_name VARCHAR(255) NOT NULL,
  metadata_location VARCHAR(1000),
  previous_metadata_location VARCHAR(1000),
  iceberg_type VARCHAR(5),
  PRIMARY KEY (catalog_name, table_namespace, table_name)))";

constexpr std::string_view kCreateNamespaceProperties = R"(CREATE TABLE IF NOT EXISTS iceberg_namespace_properties (
  catalog_name VARCHAR(255) NOT NULL,
  namespace VARCHAR(255) NOT NULL,
  property_key VARCHAR(255),
  property_value VARCHAR(1000),
  PRIMARY KEY (catalog_name, namespace, property_key)))";

constexpr std::string_view kByName = "WHERE catalog_name = ? AND table_namespace = ? AND table_name = ?";
constexpr std::string_view kAndIsTable = " AND (iceberg_type = 'TABLE' OR iceberg_type IS NULL)";

std::optional<std::string> FirstOf(std::vector<std::string> values) {
  if (values.empty()) return std::nullopt;
  return std::move(values.front());
}

}  // namespace

std::string NamespaceKey(const Namespace& space) {
  for (const std::string& part : space) {
    if (part.contains('.')) {
      Fail(ErrorKind::kUsage, "a SQL catalog cannot hold the namespace {}, which has a dot in one part", Quote(part));
    }
  }
  return Join(space, ".");
}

CatalogRows::CatalogRows(std::string catalog_name, std::string database_path, int busy_timeout_ms,
                         std::shared_ptr<Storage> storage)
    : catalog_name_(std::move(catalog_name)),
      database_path_(std::move(database_path)),
      busy_timeout_ms_(busy_timeout_ms),
      storage_(std::move(storage)) {}

bool CatalogRows::Connect(bool create) {
  if (has_tables_) return true;
  if (database_ == nullptr) {
    if (!create && !storage_->Stat(database_path_)) return false;
    if (create) storage_->CreateFolder(std::string(ParentOf(database_path_)));
    database_ = std::make_unique<Sqlite>(database_path_, create, busy_timeout_ms_);
  }
  // The file may be there before its tables are, while another process sets it up.
  const auto found = database_->Query(
      "SELECT name FROM sqlite_master WHERE name IN ('iceberg_tables', 'iceberg_namespace_properties')");
  if (found.size() < 2) {
    if (!create) return false;
    try {
      database_->Transact([&] {
        database_->Execute(kCreateTables);
        database_->Execute(kCreateNamespaceProperties);
      });
    } catch (const Error& error) {
      // The caller's own change has not begun, so it is not in doubt.
      throw error.kind() == ErrorKind::kOutcomeUnknown ? Error(ErrorKind::kIo, error.what()) : error;
    }
  }
  has_type_column_ =
      !database_->Query("SELECT name FROM pragma_table_info('iceberg_tables') WHERE name = 'iceberg_type'").empty();
  has_tables_ = true;
  return true;
}

void CatalogRows::Transact(const std::function<void()>& work) {
  const std::scoped_lock lock(mutex_);
  Connect(/*create=*/true);
  database_->Transact(work);
}

std::vector<std::string> CatalogRows::Select(std::string sql, Sqlite::Parameters parameters, bool tables_only) {
  const std::scoped_lock lock(mutex_);
  if (!Connect(/*create=*/false)) return {};
  if (tables_only && has_type_column_) sql += kAndIsTable;
  return database_->Query(sql, parameters);
}

bool CatalogRows::ChangeTable(std::string sql, Sqlite::Parameters parameters) {
  if (has_type_column_) sql += kAndIsTable;
  return database_->Execute(sql, parameters) == 1;
}

std::set<Namespace> CatalogRows::Namespaces() {
  std::set<Namespace> spaces;
  for (const std::string& key : Select("SELECT table_namespace FROM iceberg_tables WHERE catalog_name = ? UNION "
                                       "SELECT namespace FROM iceberg_namespace_properties WHERE catalog_name = ?",
                                       {catalog_name_, catalog_name_})) {
    if (key.empty()) continue;
    for (Namespace space = Split(key, '.'); !space.empty(); space.pop_back()) spaces.insert(space);
  }
  return spaces;
}

std::optional<std::string> CatalogRows::NamespaceProperty(const Namespace& space, std::string_view key) {
  return FirstOf(
      Select("SELECT property_value FROM iceberg_namespace_properties WHERE catalog_name = ? AND namespace = ? AND "
             "property_key = ?",
             {catalog_name_, NamespaceKey(space), key}));
}

bool CatalogRows::HoldsTablesOrViews(const Namespace& space) {
  return !Select("SELECT table_name FROM iceberg_tables WHERE catalog_name = ? AND table_namespace = ? LIMIT 1",
                 {catalog_name_, NamespaceKey(space)})
              .empty();
}

std::vector<std::string> CatalogRows::TableNames(const Namespace& space) {
  return Select("SELECT table_name FROM iceberg_tables WHERE catalog_name = ? AND table_namespace = ?",
                {catalog_name_, NamespaceKey(space)}, /*tables_only=*/true);
}

std::optional<std::string> CatalogRows::MetadataLocation(const TableName& name) {
  return FirstOf(Select(Format("SELECT metadata_location FROM iceberg_tables {}", kByName),
                        {catalog_name_, NamespaceKey(name.space), name.name}, /*tables_only=*/true));
}

bool CatalogRows::IsTaken(const TableName& name) {
  return !Select(Format("SELECT table_name FROM iceberg_tables {}", kByName),
                 {catalog_name_, NamespaceKey(name.space), name.name})
              .empty();
}

void CatalogRows::InsertNamespace(const Namespace& space) {
  database_->Execute(
      "INSERT INTO iceberg_namespace_properties (catalog_name, namespace, property_key, property_value) "
      "VALUES (?, ?, 'exists', 'true')",
      {catalog_name_, NamespaceKey(space)});
}

void CatalogRows::DeleteNamespace(const Namespace& space) {
  database_->Execute("DELETE FROM iceberg_namespace_properties WHERE catalog_name = ? AND namespace = ?",
                     {catalog_name_, NamespaceKey(space)});
}

void CatalogRows::InsertTable(const TableName& name, std::string_view location) {
  database_->Execute(
      Format("INSERT INTO iceberg_tables (catalog_name, table_namespace, table_name, metadata_location{}) "
             "VALUES (?, ?, ?, ?{})",
             has_type_column_ ? ", iceberg_type" : "", has_type_column_ ? ", 'TABLE'" : ""),
      {catalog_name_, NamespaceKey(name.space), name.name, location});
}

bool CatalogRows::SwapLocation(const TableName& name, std::string_view from, std::string_view to) {
  return ChangeTable(Format("UPDATE iceberg_tables SET metadata_location = ?, previous_metadata_location = ? {} AND "
                            "metadata_location = ?",
                            kByName),
                     {to, from, catalog_name_, NamespaceKey(name.space), name.name, from});
}

bool CatalogRows::RenameTable(const TableName& from, const TableName& to) {
  return ChangeTable(Format("UPDATE iceberg_tables SET table_namespace = ?, table_name = ? {}", kByName),
                     {NamespaceKey(to.space), to.name, catalog_name_, NamespaceKey(from.space), from.name});
}

bool CatalogRows::DeleteTable(const TableName& name) {
  return ChangeTable(Format("DELETE FROM iceberg_tables {}", kByName),
                     {catalog_name_, NamespaceKey(name.space), name.name});
}

}  // namespace calve
