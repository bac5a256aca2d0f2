#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "calve/table.h"

namespace calve::api {

struct ConnectOptions {
  // As the program's flags of these names. With none of them and no properties, the program's default is used.
  std::optional<std::string> warehouse;
  std::optional<std::string> catalog;
  std::optional<std::string> config;

  // A catalog's whole description, as a config file would have it: type, uri, warehouse, s3.endpoint, ...
  Properties properties;

  int threads = 0;                          // 0: one for each core.
  int64_t memory_limit = int64_t{1} << 30;  // For each call. Rows that are held in memory do not count.

  // Called about every 50 ms during a long call, on the thread that made the call. It throws to stop the call, which
  // winds down and passes the exception on. A change that was about to commit may still do so.
  std::function<void()> check_interrupt;
};

struct TableOptions {
  std::string partition_by;      // As "day(ts), bucket(16, id)".
  std::vector<std::string> key;  // The identifier fields, which become required.
  Properties properties;         // format-version is among them.
};

// What an ingest has committed.
struct IngestResult {
  int64_t records = 0;
  int64_t bad_records = 0;  // Dead letters.
  int64_t commits = 0;
  RowCounts keyed;        // Of a keyed table.
  bool finished = false;  // False if it was stopped before the end of its sources.
};

struct CatalogState;

// A catalog of tables, which are named "namespace.name". Thread-safe; copies share one connection.
class [[gnu::visibility("default")]] Catalog {
 public:
  // Reads the config files, and does not reach the catalog yet.
  explicit Catalog(const ConnectOptions& options = {});

  // Its type and place, without secrets.
  std::string Describe() const;

  // Those directly in the namespace, by their full names.
  std::vector<std::string> ListNamespaces(const std::string& parent = "") const;
  std::vector<std::string> ListTables(const std::string& space) const;

  // Also takes the path of a table's folder or metadata file, for reading only.
  Table OpenTable(const std::string& name) const;

  // With columns as in "id BIGINT NOT NULL, tags ARRAY<STRING>", or those of an Arrow schema, which it releases. The
  // namespace is created if it is missing.
  Table CreateTable(const std::string& name, const std::string& columns, const TableOptions& options = {}) const;
  Table CreateTable(const std::string& name, ArrowSchema* schema, const TableOptions& options = {}) const;

  // With `purge`, its files are deleted too.
  void DropTable(const std::string& name, bool purge = false) const;

  // As `calve ingest`: loads what is new in the sources, each record exactly once. `is_enough` is asked on this thread
  // about every 50 ms; once it says so, the load commits what it has read and returns. So does an interrupted one.
  IngestResult Ingest(const std::vector<std::string>& sources, const std::string& table, const Flags& flags = {},
                      const std::function<bool()>& is_enough = {}) const;

  // Runs statements up to the first that fails, and gives the rows of the last, in memory; one that gives none has no
  // columns. During this call `inputs` are tables of these names. It reads them into memory and releases them.
  //
  // All calls share one session, with its settings and transaction, and take turns.
  Rows Sql(const std::string& text, const std::map<std::string, ArrowArrayStream*>& inputs = {}) const;

 private:
  std::shared_ptr<CatalogState> state_;
};

}  // namespace calve::api
