#pragma once

#include <functional>
#include <initializer_list>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "catalog/catalog.h"
#include "catalog/sql/connection.h"

namespace calve {

enum class RowKind : uint8_t { kTable, kView };

struct CatalogRow {
  std::string name;
  RowKind kind = RowKind::kTable;
  std::string metadata_location;
};

// One catalog's rows in the two tables of Iceberg's JDBC catalog, with or without the column iceberg_type. Thread-safe.
// The tables are made by the first change; until then they read as empty. Names match byte for byte, whatever the
// database's collation. Errors are those of SqlConnection.
class CatalogRows {
 public:
  CatalogRows(std::string catalog_name, SqlDatabase database, bool creates_tables);

  const SqlDatabase& database() const { return database_; }

  // Makes all that `work` reads and changes one transaction. The changes below need one. If a connection that was
  // lying idle turns out to be lost, `work` runs again on a new one.
  void Transact(const std::function<void()>& work);

  // Every namespace that has a property, a table or a view, and those that contain it.
  std::set<Namespace> Namespaces();
  Properties NamespaceProperties(const Namespace& space);
  std::vector<CatalogRow> RowsIn(const Namespace& space);
  std::optional<CatalogRow> Find(const TableName& name);

  // Whether views can be stored. Another process may add the column at any time.
  bool HasTypeColumn();
  void AddTypeColumn();

  void InsertNamespaceProperty(const Namespace& space, const std::string& key, const std::string& value);
  void DeleteNamespaceProperty(const Namespace& space, const std::string& key);
  void DeleteNamespace(const Namespace& space);
  void Insert(const TableName& name, RowKind kind, const std::string& location);

  // Each is false if it found no such row.
  bool SwapLocation(const TableName& name, const std::string& from, const std::string& to);
  bool Rename(RowKind kind, const TableName& from, const TableName& to);
  bool Delete(RowKind kind, const TableName& name);

 private:
  struct Statement {
    std::string sql;
    SqlConnection::Parameters parameters;
  };
  using Conditions = std::initializer_list<std::pair<std::string_view, std::string>>;

  // The statement, for this catalog's rows that have these values.
  Statement Where(Statement statement, Conditions conditions) const;
  Statement WhereNamed(Statement statement, const TableName& name) const;
  std::string Exactly(std::string_view column) const;

  // Runs `work` on a connection to a database that has the tables; not at all if it has none and `create` is false.
  void Connected(bool create, const std::function<void()>& work);
  bool Connect(bool create);
  bool HasTables();
  void CreateTables();

  std::vector<Properties> Select(const Statement& statement);
  int64_t Change(const Statement& statement);
  bool ChangeOne(Statement statement, RowKind kind);

  std::string catalog_name_;
  SqlDatabase database_;
  bool creates_tables_;
  std::recursive_mutex mutex_;
  std::unique_ptr<SqlConnection> connection_;
  bool in_transaction_ = false;
  bool has_tables_ = false;
  bool has_type_column_ = false;
};

// A namespace as the rows spell it. A part with a dot is a kUsage error, since it would read back as two.
std::string NamespaceKey(const Namespace& space);

}  // namespace calve
