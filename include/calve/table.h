#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "calve/rows.h"

namespace calve::api {

using Properties = std::map<std::string, std::string>;

// A command's flags without their dashes, as {{"key", "id"}, {"follow", "true"}}. An unknown one is a kUsage error.
using Flags = std::vector<std::pair<std::string, std::string>>;

struct ScanOptions {
  std::vector<std::string> columns;  // None means all.
  std::optional<std::string> where;  // A SQL predicate.
  std::optional<int64_t> limit;

  // At most one of these. With none, the current snapshot.
  std::optional<int64_t> snapshot_id;
  std::optional<std::string> ref;   // A branch or tag.
  std::optional<int64_t> as_of_ms;  // Since 1970.
};

struct RowCounts {
  int64_t inserted = 0;
  int64_t updated = 0;
  int64_t deleted = 0;
};

struct MaintenanceStep {
  std::string name;
  std::string summary;  // For people.
  std::map<std::string, int64_t> counts;
  std::vector<std::string> details;  // Of a dry run.
};

class TableState;

// One table. Every call begins at its newest version, and fails with kNotFound if it has been dropped or replaced.
// Thread-safe; copies are handles on the same table.
//
// A change is one commit. After any error but kOutcomeUnknown it is not in the table. A call that takes a stream
// releases it, whatever happens. The stream's columns go by name; one that is left out gets its default or null.
class [[gnu::visibility("default")]] Table {
 public:
  explicit Table(std::shared_ptr<TableState> state) : state_(std::move(state)) {}

  std::string Name() const;
  std::string Location() const;
  std::optional<int64_t> SnapshotId() const;  // Nothing while the table has had no rows.
  Properties GetProperties() const;           // Secrets are masked.

  // Each reads nothing yet, and keeps to the snapshots of this moment.
  Rows Scan(const ScanOptions& options = {}) const;
  Rows Inspect(const std::string& metadata_table, const ScanOptions& options = {}) const;  // "snapshots", "files", ...

  // The changes after `from`, or from the empty table, up to `to`, or the current snapshot. The last two columns are
  // _change_type and _commit_snapshot_id.
  Rows Changes(std::optional<int64_t> from = {}, std::optional<int64_t> to = {}) const;

  // These two stream in bounded memory, and give the number of rows written. An overwrite replaces the rows that match
  // the SQL predicate, or all rows.
  int64_t Append(ArrowArrayStream* rows) const;
  int64_t Overwrite(ArrowArrayStream* rows, const std::optional<std::string>& where = {}) const;

  // Replaces each row that has one of the keys, and inserts the rest. Of given rows that share a key the last wins. No
  // `key` means the table's identifier fields. The rows are held in memory.
  RowCounts Upsert(ArrowArrayStream* rows, const std::vector<std::string>& key = {}) const;

  // Gives the number of rows that matched the SQL predicate.
  int64_t Delete(const std::string& where) const;

  // None of these rewrites a file. A field of a struct is named by its dotted path, and a type as in SQL. ALTER TABLE,
  // through Catalog::Sql(), has the other changes.
  void AddColumn(const std::string& name, const std::string& type, const std::string& parent = "") const;
  void DropColumn(const std::string& path) const;
  void RenameColumn(const std::string& path, const std::string& name) const;
  void WidenColumn(const std::string& path, const std::string& type) const;
  void SetProperties(const Properties& set, const std::vector<std::string>& removed = {}) const;

  // As `calve maintain`. It commits step by step, and what was done before an error stays done.
  std::vector<MaintenanceStep> Maintain(const Flags& flags = {}) const;

 private:
  std::shared_ptr<TableState> state_;
};

}  // namespace calve::api
