#pragma once

#include <duckdb.hpp>
#include <list>
#include <memory>
#include <vector>

#include "table/scan/plan.h"
#include "table/scan/time_travel.h"

namespace calve {

// The files in which a filter may pass a row.
struct FileSet {
  Expression filter;
  std::vector<FieldId> measured;  // The top-level columns whose metrics the files keep. Sorted.
  std::vector<std::shared_ptr<const FileTask>> tasks;
  int64_t files_in_table = 0;
  int64_t rows = 0;  // Deleted ones too.
  bool has_deletes = false;
};

// One snapshot of a table, and the plans that one statement has made of it. For the thread that plans the statement.
class TableFiles : public std::enable_shared_from_this<TableFiles> {
 public:
  TableFiles(Table table, const SnapshotChoice& at);

  const Table& table() const { return table_; }
  const Schema& schema() const { return *chosen_.schema; }
  const Snapshot* snapshot() const { return chosen_.snapshot; }  // Null if the table is empty.

  // Equal questions get the same object, which lives as long as this one. `wider`, if given, holds all the files that
  // are wanted, and may save reading the manifests again.
  const FileSet& Plan(const Expression& filter, std::vector<FieldId> measured, const FileSet* wider = nullptr);

  // _file, _pos, _row_id and _last_updated_sequence_number, unless the table has a column of that name.
  duckdb::virtual_column_map_t VirtualColumns() const;

  // One of the schema's, or a virtual one. Null for the one that DuckDB asks for when it needs none.
  const Field* FieldOf(duckdb::column_t column) const;

 private:
  Table table_;
  ChosenSnapshot chosen_;
  std::vector<Field> virtual_fields_;
  std::list<FileSet> plans_;
};

}  // namespace calve
