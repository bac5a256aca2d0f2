#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/runtime.h"
#include "catalog/catalog.h"

namespace calve {

class TableMemory;

// A handle on one table, at the version last seen. Cheap to copy; use each copy from one thread at a time.
class Table {
 public:
  // kNotFound if there is no such table.
  static Table Load(std::shared_ptr<Catalog> catalog, TableName name, Runtime runtime);

  // A handle on the table, or if there is none, on the place where a commit will create it. The namespace is created
  // now if the catalog needs that to name the place.
  static Table LoadOrPlan(std::shared_ptr<Catalog> catalog, TableName name, Runtime runtime);

  // For looking only: if there is no such table, the handle has no location, and reaches only the local disk.
  static Table Peek(std::shared_ptr<Catalog> catalog, TableName name, Runtime runtime);

  // A table that is in no catalog and cannot be changed.
  static Table ReadOnly(TableVersion version, Runtime runtime);

  // As LoadOrPlan() and Peek(), in the same catalog.
  Table Sibling(TableName name) const;
  Table PeekAtSibling(TableName name) const;

  // For creating the table: the one that the catalog has chosen, or else a new one each time.
  std::string NewUuid() const;

  bool exists() const { return version_.metadata != nullptr; }
  const TableName& name() const { return name_; }
  const TableVersion& version() const { return version_; }
  const TableMetadata& metadata() const;  // The table must exist.
  const std::string& location() const { return exists() ? version_.metadata->location : planned_location_; }
  Storage& storage() const { return *version_.storage; }
  const Runtime& runtime() const { return runtime_; }

  // Shared with the copies of this handle, whose commits therefore take turns and need not read each other's.
  const std::shared_ptr<TableMemory>& memory() const { return memory_; }

  // The name, or the path of a table that has none.
  std::string Label() const;

  // Moves to the current version. kNotFound if the table has been dropped, or replaced by another of its name.
  void Refresh();

  // One try at a swap, after which the handle is at the new version if it was applied. Commit() in commit.h is the way
  // to change a table.
  CommitResult Swap(const CommitRequest& request);

 private:
  Table() = default;

  std::shared_ptr<Catalog> catalog_;
  TableName name_;
  Runtime runtime_;
  TableVersion version_;
  std::string planned_location_;
  std::string planned_uuid_;
  std::shared_ptr<TableMemory> memory_;
};

}  // namespace calve
