#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "spec/expression.h"
#include "table/table.h"

namespace calve::jni {

// What a job reads. It is settled when the job is planned, so every process of the job agrees on it.
struct SourceRequest {
  std::string table_uuid;
  std::string metadata_table;  // Empty for the table's rows.
  std::string branch;
  Schema schema;

  bool is_changelog = false;  // Otherwise a change that is no insert is an error.
  bool is_ordered = false;    // One task reads all changes.
  bool is_bounded = false;
  int64_t split_bytes = 0;

  std::vector<FieldId> columns;  // Of the result. A field of a struct becomes a column of its own.
  Expression filter;             // Rows that fail it may be left out.
  int64_t limit = INT64_MAX;     // Rows past it may be left out.

  Schema projection() const { return SelectFields(schema, columns); }
};

// How far the planning of splits has come. It is in the enumerator's state: see docs/formats.md.
struct SourcePosition {
  std::string table_uuid;
  std::string metadata_location;  // Of the version that a metadata table shows.
  std::optional<SnapshotId> at;   // None is the empty table.
  bool scans_first = false;       // The rows of `at` have yet to be planned.
  bool is_bounded = false;        // Then it ends at `end`.
  std::optional<SnapshotId> end;
  bool is_ordered = false;  // As in the request that the job first had.
};

// From the JSON of ReadRequest.java, which adds the columns, filters and limit to what read_options.cc has settled.
SourceRequest ParseSourceRequest(std::string_view text);

std::string SerializeSourcePosition(const SourcePosition& position);
SourcePosition ParseSourcePosition(std::string_view text);

// kNotFound unless the table has this UUID.
void RequireSameTable(const Table& table, std::string_view uuid);

// For restored state that has no end. kUsage if the request has one, as the job would never reach it.
void RequireEndlessRequest(const Table& table, const SourceRequest& request);

// kInvalid if rows written under `schema`, or the snapshot's own, would give nulls for a column of the request that was
// dropped or retyped.
void RequireRequestedColumns(const Table& table, const SourceRequest& request, const Schema& schema);
void RequireRequestedColumns(const Table& table, const SourceRequest& request, const Snapshot& snapshot);

}  // namespace calve::jni
