#pragma once

#include <duckdb.hpp>
#include <duckdb/catalog/catalog_entry/table_catalog_entry.hpp>
#include <memory>
#include <optional>
#include <string>

#include "sql/scope.h"
#include "table/scan/time_travel.h"

namespace calve {

// _file, _pos, _row_id and _last_updated_sequence_number, in the order of ScanMetadataColumns(). The first two are the
// row id of UPDATE, DELETE and MERGE.
inline constexpr duckdb::column_t kFileVirtualColumn = (uint64_t{1} << 63) + 16;
inline constexpr duckdb::column_t kPositionVirtualColumn = kFileVirtualColumn + 1;
inline constexpr duckdb::column_t kRowIdVirtualColumn = kFileVirtualColumn + 2;
inline constexpr duckdb::column_t kLastUpdatedVirtualColumn = kFileVirtualColumn + 3;

// What a name in a statement turned out to mean.
struct BoundTable {
  Scope* scope = nullptr;
  FullName name;               // As the catalog spells it.
  Table table;                 // From scope->transaction.
  SnapshotChoice at;           // From AT (...), t.branch_x or t.tag_x.
  std::string metadata_table;  // "snapshots" and so on. Empty for the table's rows.
};

// A table as one statement sees it. It lives until that statement ends.
class TableEntry final : public duckdb::TableCatalogEntry {
 public:
  // `name` is the one that the statement uses.
  static std::unique_ptr<TableEntry> Make(duckdb::SchemaCatalogEntry& space, const std::string& name, BoundTable bound);

  TableEntry(duckdb::SchemaCatalogEntry& space, duckdb::CreateTableInfo& info, BoundTable bound, Schema schema);

  const BoundTable& bound() const { return bound_; }
  const Schema& iceberg_schema() const { return schema_; }  // Its fields are the entry's columns, in order.
  const Snapshot* snapshot() const { return snapshot_; }    // Null if the table is empty.

  duckdb::TableFunction GetScanFunction(duckdb::ClientContext& context,
                                        duckdb::unique_ptr<duckdb::FunctionData>& bind_data) override;
  duckdb::unique_ptr<duckdb::BaseStatistics> GetStatistics(duckdb::ClientContext& context,
                                                           duckdb::column_t column) override;
  duckdb::TableStorageInfo GetStorageInfo(duckdb::ClientContext& context) override;
  duckdb::virtual_column_map_t GetVirtualColumns() const override;
  duckdb::vector<duckdb::column_t> GetRowIdColumns() const override;

  // Makes an update give every column of its rows.
  void BindUpdateConstraints(duckdb::Binder& binder, duckdb::LogicalGet& get, duckdb::LogicalProjection& projection,
                             duckdb::LogicalUpdate& update, duckdb::ClientContext& context) override;

 private:
  BoundTable bound_;
  Schema schema_;
  const Snapshot* snapshot_;
};

// The scope of the engine that a catalog of ours belongs to.
Scope& ScopeOf(duckdb::Catalog& catalog);

// The table that CREATE TABLE AS is to make in a namespace of ours.
FullName NameIn(duckdb::SchemaCatalogEntry& space, const std::string& table);

}  // namespace calve
