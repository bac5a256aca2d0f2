#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "catalog/catalog.h"
#include "catalog/sql/sqlite.h"

namespace calve {

// One catalog's rows in the two tables of Iceberg's JDBC catalog, with or without the column iceberg_type. Thread-safe.
// The database is made by the first change; until then it reads as empty. Errors are those of Sqlite.
class CatalogRows {
 public:
  CatalogRows(std::string catalog_name, std::string database_path, int busy_timeout_ms,
              std::shared_ptr<Storage> storage);

  // Makes all that `work` reads and changes one transaction. The changes below need one.
  void Transact(const std::function<void()>& work);

  // Every namespace that has a property, a table or a view, and those that contain it.
  std::set<Namespace> Namespaces();
  std::optional<std::string> NamespaceProperty(const Namespace& space, std::string_view key);
  bool HoldsTablesOrViews(const Namespace& space);
  std::vector<std::string> TableNames(const Namespace& space);
  std::optional<std::string> MetadataLocation(const TableName& name);
  bool IsTaken(const TableName& name);  // By a table or a view.

  void InsertNamespace(const Namespace& space);
  void DeleteNamespace(const Namespace& space);
  void InsertTable(const TableName& name, std::string_view location);

  // Each is false if it found no such row.
  bool SwapLocation(const TableName& name, std::string_view from, std::string_view to);
  bool RenameTable(const TableName& from, const TableName& to);
  bool DeleteTable(const TableName& name);

 private:
  bool Connect(bool create);
  std::vector<std::string> Select(std::string sql, Sqlite::Parameters parameters, bool tables_only = false);
  bool ChangeTable(std::string sql, Sqlite::Parameters parameters);

  std::string catalog_name_;
  std::string database_path_;
  int busy_timeout_ms_;
  std::shared_ptr<Storage> storage_;
  std::recursive_mutex mutex_;
  std::unique_ptr<Sqlite> database_;
  bool has_tables_ = false;
  bool has_type_column_ = false;
};

// A namespace as the rows spell it. A part with a dot is a kUsage error, since it would read back as two.
std::string NamespaceKey(const Namespace& space);

}  // namespace calve
