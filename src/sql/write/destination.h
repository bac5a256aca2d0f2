#pragma once

#include <memory>
#include <string>
#include <vector>

#include "sql/engine/engine.h"
#include "sql/write/forms.h"
#include "table/change/file_changes.h"
#include "table/write/new_files.h"

namespace calve {

// The table that a statement changes, as the statement's transaction sees it.
struct WriteDestination {
  FullName name;
  Table table;
  SnapshotTarget snapshot;
  Properties properties;  // The table's, under the statement's hints.

  std::shared_ptr<const TableMetadata> committed;  // Without the transaction's changes. Empty if it made the table.

  std::string reference;  // For FROM: its name and any alias.
  std::string qualifier;  // For its columns.

  const Schema& schema() const { return table.metadata().schema(); }
  const Snapshot* head() const;
  ReadBasis Basis(Expression filter, Isolation isolation) const;
};

WriteDestination FindDestination(Scope& scope, const Statement& statement, const TargetForm& target);

// One try at a statement.
struct WriteJob {
  Scope& scope;
  Engine& engine;
  const Statement& statement;
  TextSpan with;
  WriteDestination to;

  // Runs a query whose columns have the types of `columns`.
  void Read(const EngineText& query, const Schema& columns, const std::function<void(const Batch&)>& consume) const;

  // Commits or stages the change, which names `files`.
  void Apply(Change change, std::vector<std::shared_ptr<NewFiles>> files) const;

  // For a statement whose query names the table's columns. The engine takes names that differ in case for the same.
  void CheckColumnsCanBeNamed() const;

  // The fields from a column down to the one that is named, with or without the table's name before it.
  std::vector<const Field*> FieldsAlong(const NameAt& name) const;
  const Field& Column(const NameAt& name) const;
};

// A streaming aggregate keeps its state in these. A statement may leave them out, and they are then null.
inline bool IsStateColumn(const Field& column) { return column.name.starts_with("_calve_") && !column.required; }

// Throws once the statement has been interrupted.
void CheckInterrupt(const Scope& scope);

}  // namespace calve
