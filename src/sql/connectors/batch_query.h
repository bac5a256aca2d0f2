#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "sql/engine/engine.h"

namespace duckdb {
class PreparedStatement;
}

namespace calve {

// The name under which a query sees the batch of a stream that is in hand.
inline constexpr std::string_view kStreamInput = "_calve_stream";

inline bool IsCalveColumn(std::string_view name) { return name.starts_with("_calve_"); }

// "CAST(formula AS type)", in the engine's dialect.
std::string CastTo(std::string_view formula, const Type& type);

// An engine of its own, which runs the same few queries over batch after batch on the caller's thread. For one thread
// at a time.
class BatchQuery {
 public:
  // It sees the catalogs and connector tables that `session` has now.
  explicit BatchQuery(const Scope& session);
  ~BatchQuery();
  BatchQuery(const BatchQuery&) = delete;
  BatchQuery& operator=(const BatchQuery&) = delete;

  // Makes `name` a table, which holds the batches last put there.
  void Declare(std::string_view name, Schema schema);
  void Put(std::string_view name, std::vector<Batch> batches);
  void Clear();  // Empties them all.

  // For a statement that gives no rows.
  void Execute(const std::string& sql);

  Schema Describe(const std::string& sql);

  // The rows, cast to `schema`, in batches that are not empty. With `reads_tables`, it sees those as they are now.
  std::vector<Batch> Run(const std::string& sql, const Schema& schema, bool reads_tables = false);

  duckdb::Connection& connection() { return engine_->connection(); }

 private:
  Scope scope_;
  std::map<std::string, std::vector<Batch>, std::less<>> batches_;
  std::unique_ptr<Engine> engine_;
  std::map<std::string, std::unique_ptr<duckdb::PreparedStatement>> prepared_;
};

}  // namespace calve
