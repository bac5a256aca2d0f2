#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "spec/ddl.h"
#include "table/inspect/cell.h"
#include "table/table.h"

// What each metadata table holds. Names, types and their order are those of Iceberg Java.
namespace calve {

// What is looked at. It outlives the definitions made from it.
struct Inspected {
  Table table;
  const Snapshot* snapshot = nullptr;  // Null in an empty table.
  bool snapshot_was_chosen = false;
};

// Makes a row's cell for the column at a position, so that columns nobody asked for cost nothing.
using LazyRow = std::function<Cell(size_t)>;

// Returns whether more rows are wanted.
template <typename Row>
using TakeRow = std::function<bool(const Row&)>;

struct MetadataTableDefinition {
  std::vector<Field> fields;  // Without ids.
  std::function<void(const TakeRow<LazyRow>&)> produce;
};

template <typename Row>
struct MetadataColumn {
  Field field;
  std::function<Cell(const Row&)> cell;
};

// From a declaration such as "name STRING NOT NULL".
inline Field Declared(std::string_view declaration) { return ParseColumnList(declaration).fields.at(0); }

// With no null in it.
inline Type RequiredMap(TypeId key, TypeId value) { return MapType(0, Primitive(key), 0, Primitive(value), true); }

template <typename Row>
MetadataTableDefinition Define(std::vector<MetadataColumn<Row>> columns,
                               std::function<void(const TakeRow<Row>&)> produce) {
  MetadataTableDefinition definition;
  for (const MetadataColumn<Row>& column : columns) definition.fields.push_back(column.field);
  definition.produce = [columns = std::move(columns), produce = std::move(produce)](const TakeRow<LazyRow>& take) {
    produce([&](const Row& row) { return take([&](size_t column) { return columns[column].cell(row); }); });
  };
  return definition;
}

// A timestamptz. A time that it cannot hold is a kInvalid error.
Cell TimeCell(int64_t millis);

// These four cover the whole table or, if a snapshot was chosen, that snapshot and its ancestors.
MetadataTableDefinition SnapshotsTable(const Inspected& inspected);
MetadataTableDefinition HistoryTable(const Inspected& inspected);
MetadataTableDefinition RefsTable(const Inspected& inspected);
MetadataTableDefinition MetadataLogTable(const Inspected& inspected);

// These cover one snapshot.
MetadataTableDefinition ManifestsTable(const Inspected& inspected);
MetadataTableDefinition FilesTable(const Inspected& inspected);
MetadataTableDefinition DataFilesTable(const Inspected& inspected);
MetadataTableDefinition DeleteFilesTable(const Inspected& inspected);
MetadataTableDefinition PartitionsTable(const Inspected& inspected);

}  // namespace calve
