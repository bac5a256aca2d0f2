#include "catalog/sql/catalog_rows.h"

#include <algorithm>
#include <array>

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

CatalogRow CatalogRowOf(const Properties& row) {
  return {.name = GetString(row, "table_name"),
          .kind = GetString(row, "iceberg_type", "TABLE") == "TABLE" ? RowKind::kTable : RowKind::kView,
          .metadata_location = GetString(row, "metadata_location")};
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

CatalogRows::CatalogRows(std::string catalog_name, SqlDatabase database, bool creates_tables)
    : catalog_name_(std::move(catalog_name)), database_(std::move(database)), creates_tables_(creates_tables) {}

bool CatalogRows::HasTables() {
  return std::ranges::none_of(std::array{"iceberg_tables", "iceberg_namespace_properties"}, [&](const char* table) {
    return connection_->Run(database_.columns_query, {table}).rows.empty();
  });
}

void CatalogRows::CreateTables() {
  if (!creates_tables_) {
    Fail(ErrorKind::kUsage, "{} has no table iceberg_tables, and jdbc.init-catalog-tables is false", database_.place);
  }
  try {
    connection_->Transact([&] {
      connection_->Run(Format("{}{}", kCreateTables, database_.table_options), {});
      connection_->Run(Format("{}{}", kCreateNamespaceProperties, database_.table_options), {});
    });
  } catch (const Error& error) {
    // In PostgreSQL, IF NOT EXISTS does not cover a table that another process is creating.
    if (error.kind() == ErrorKind::kAlreadyExists && HasTables()) return;
    if (error.kind() != ErrorKind::kOutcomeUnknown) throw;
    // The caller's own change has not begun, so it is not in doubt.
    throw Error(connection_->is_broken() ? ErrorKind::kUnavailable : ErrorKind::kIo, error.what());
  }
}

bool CatalogRows::Connect(bool create) {
  if (connection_ == nullptr) connection_ = database_.connect(create);
  if (connection_ == nullptr) return false;
  // The database may be there before its tables are, while another process sets it up.
  if (!has_tables_ && !HasTables()) {
    if (!create) return false;
    CreateTables();
  }
  has_tables_ = true;
  return true;
}

void CatalogRows::Connected(bool create, const std::function<void()>& work) {
  const std::scoped_lock lock(mutex_);
  if (in_transaction_) {
    work();
    return;
  }
  for (bool was_idle = connection_ != nullptr;; was_idle = false) {
    try {
      if (Connect(create)) work();
      return;
    } catch (const Error& error) {
      if (connection_ == nullptr || !connection_->is_broken()) throw;
      connection_.reset();
      if (!was_idle || error.kind() != ErrorKind::kUnavailable) throw;
    }
  }
}

void CatalogRows::Transact(const std::function<void()>& work) {
  Connected(/*create=*/true, [&] {
    in_transaction_ = true;
    try {
      connection_->Transact(work);
    } catch (...) {
      in_transaction_ = false;
      throw;
    }
    in_transaction_ = false;
  });
}

std::string CatalogRows::Exactly(std::string_view column) const {
  return database_.folds_text ? Format("CAST(CONVERT({} USING utf8mb4) AS BINARY)", column) : std::string(column);
}

CatalogRows::Statement CatalogRows::Where(Statement statement, Conditions conditions) const {
  const auto add = [&](std::string_view keyword, std::string_view column, const std::string& value) {
    statement.sql += Format(" {} {} = ?", keyword, column);
    statement.parameters.push_back(value);
    if (!database_.folds_text) return;
    // The first comparison stays, for the index.
    statement.sql += Format(" AND {} = {}", Exactly(column), Exactly("?"));
    statement.parameters.push_back(value);
  };
  add("WHERE", "catalog_name", catalog_name_);
  for (const auto& [column, value] : conditions) add("AND", column, value);
  return statement;
}

CatalogRows::Statement CatalogRows::WhereNamed(Statement statement, const TableName& name) const {
  return Where(std::move(statement), {{"table_namespace", NamespaceKey(name.space)}, {"table_name", name.name}});
}

std::vector<Properties> CatalogRows::Select(const Statement& statement) {
  std::vector<Properties> rows;
  Connected(/*create=*/false, [&] { rows = connection_->Run(statement.sql, statement.parameters).rows; });
  return rows;
}

int64_t CatalogRows::Change(const Statement& statement) {
  Assert(in_transaction_, "a change is made within a transaction");
  return connection_->Run(statement.sql, statement.parameters).matched;
}

bool CatalogRows::ChangeOne(Statement statement, RowKind kind) {
  if (HasTypeColumn()) {
    statement.sql +=
        kind == RowKind::kView ? " AND iceberg_type = 'VIEW'" : " AND (iceberg_type = 'TABLE' OR iceberg_type IS NULL)";
  } else if (kind == RowKind::kView) {
    return false;
  }
  return Change(statement) == 1;
}

std::set<Namespace> CatalogRows::Namespaces() {
  Statement query = Where({.sql = Format("SELECT {} AS name FROM iceberg_tables", Exactly("table_namespace"))}, {});
  query.sql += Format(" UNION SELECT {} FROM iceberg_namespace_properties", Exactly("namespace"));
  std::set<Namespace> spaces;
  for (const Properties& row : Select(Where(std::move(query), {}))) {
    const std::string key = GetString(row, "name");
    if (key.empty()) continue;
    for (Namespace space = Split(key, '.'); !space.empty(); space.pop_back()) spaces.insert(space);
  }
  return spaces;
}

Properties CatalogRows::NamespaceProperties(const Namespace& space) {
  Properties properties;
  for (const Properties& row :
       Select(Where({.sql = "SELECT * FROM iceberg_namespace_properties"}, {{"namespace", NamespaceKey(space)}}))) {
    properties[GetString(row, "property_key")] = GetString(row, "property_value");
  }
  return properties;
}

std::vector<CatalogRow> CatalogRows::RowsIn(const Namespace& space) {
  std::vector<CatalogRow> rows;
  for (const Properties& row :
       Select(Where({.sql = "SELECT * FROM iceberg_tables"}, {{"table_namespace", NamespaceKey(space)}}))) {
    rows.push_back(CatalogRowOf(row));
  }
  return rows;
}

std::optional<CatalogRow> CatalogRows::Find(const TableName& name) {
  const std::vector<Properties> rows = Select(WhereNamed({.sql = "SELECT * FROM iceberg_tables"}, name));
  if (rows.empty()) return std::nullopt;
  return CatalogRowOf(rows.front());
}

bool CatalogRows::HasTypeColumn() {
  const std::scoped_lock lock(mutex_);
  has_type_column_ =
      has_type_column_ ||
      std::ranges::any_of(Select({.sql = database_.columns_query, .parameters = {"iceberg_tables"}}),
                          [](const Properties& row) { return ToLower(GetString(row, "name")) == "iceberg_type"; });
  return has_type_column_;
}

void CatalogRows::AddTypeColumn() { Change({.sql = "ALTER TABLE iceberg_tables ADD COLUMN iceberg_type VARCHAR(5)"}); }

void CatalogRows::InsertNamespaceProperty(const Namespace& space, const std::string& key, const std::string& value) {
  Change({.sql = "INSERT INTO iceberg_namespace_properties (catalog_name, namespace, property_key, property_value) "
                 "VALUES (?, ?, ?, ?)",
          .parameters = {catalog_name_, NamespaceKey(space), key, value}});
}

void CatalogRows::DeleteNamespaceProperty(const Namespace& space, const std::string& key) {
  Change(Where({.sql = "DELETE FROM iceberg_namespace_properties"},
               {{"namespace", NamespaceKey(space)}, {"property_key", key}}));
}

void CatalogRows::DeleteNamespace(const Namespace& space) {
  Change(Where({.sql = "DELETE FROM iceberg_namespace_properties"}, {{"namespace", NamespaceKey(space)}}));
}

void CatalogRows::Insert(const TableName& name, RowKind kind, const std::string& location) {
  Statement insert{.parameters = {catalog_name_, NamespaceKey(name.space), name.name, location}};
  const bool typed = kind == RowKind::kView || HasTypeColumn();
  if (typed) insert.parameters.emplace_back(kind == RowKind::kView ? "VIEW" : "TABLE");
  insert.sql = Format(
      "INSERT INTO iceberg_tables (catalog_name, table_namespace, table_name, metadata_location{}) "
      "VALUES (?, ?, ?, ?{})",
      typed ? ", iceberg_type" : "", typed ? ", ?" : "");
  Change(insert);
}

// A table and a view never share a metadata file, so the old location settles the kind too.
bool CatalogRows::SwapLocation(const TableName& name, const std::string& from, const std::string& to) {
  return Change(Where({.sql = "UPDATE iceberg_tables SET metadata_location = ?, previous_metadata_location = ?",
                       .parameters = {to, from}},
                      {{"table_namespace", NamespaceKey(name.space)},
                       {"table_name", name.name},
                       {"metadata_location", from}})) == 1;
}

bool CatalogRows::Rename(RowKind kind, const TableName& from, const TableName& to) {
  return ChangeOne(WhereNamed({.sql = "UPDATE iceberg_tables SET table_namespace = ?, table_name = ?",
                               .parameters = {NamespaceKey(to.space), to.name}},
                              from),
                   kind);
}

bool CatalogRows::Delete(RowKind kind, const TableName& name) {
  return ChangeOne(WhereNamed({.sql = "DELETE FROM iceberg_tables"}, name), kind);
}

}  // namespace calve
