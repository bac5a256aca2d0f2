#include "sql/connectors/batch_query.h"

#include <duckdb.hpp>
#include <utility>

#include "sql/engine/convert/batch_builder.h"
#include "sql/engine/convert/types.h"
#include "sql/engine/errors.h"

namespace calve {

std::string CastTo(std::string_view formula, const Type& type) {
  return Format("CAST({} AS {})", formula, ToEngineType(type).ToString());
}

BatchQuery::BatchQuery(const Scope& session)
    : scope_{.runtime = session.runtime,
             .memory_limit = session.memory_limit,
             .spill_folder = session.spill_folder,
             .catalogs = session.catalogs,
             .current_catalog = session.current_catalog,
             .current_space = session.current_space,
             .settings = session.settings,
             .connector_tables = session.connector_tables},
      engine_(std::make_unique<Engine>(scope_)) {
  engine_->Describe({.text = "SELECT 1"});  // Has it follow the scope.
  Execute("SET threads = 1");
}

BatchQuery::~BatchQuery() = default;

void BatchQuery::Declare(std::string_view name, Schema schema) {
  const std::vector<Batch>* batches = &batches_[std::string(name)];
  const auto open = [batches]() -> std::move_only_function<Batch()> {
    return [batches, next = size_t{0}]() mutable { return next < batches->size() ? (*batches)[next++] : nullptr; };
  };
  engine_->Offer(std::string(name), {.schema = std::move(schema), .open = open});
}

void BatchQuery::Put(std::string_view name, std::vector<Batch> batches) {
  batches_.at(std::string(name)) = std::move(batches);
}

void BatchQuery::Clear() {
  for (auto& [name, batches] : batches_) batches.clear();
}

void BatchQuery::Execute(const std::string& sql) {
  const auto result = connection().Query(sql);
  if (result->HasError()) throw FromEngineError(result->GetErrorObject());
}

Schema BatchQuery::Describe(const std::string& sql) {
  const auto prepared = connection().Prepare(sql);
  if (prepared->HasError()) throw FromEngineError(prepared->GetErrorObject());
  return SchemaOfColumns(prepared->GetNames(), prepared->GetTypes());
}

std::vector<Batch> BatchQuery::Run(const std::string& sql, const Schema& schema, bool reads_tables) {
  std::unique_ptr<duckdb::PreparedStatement> once;
  std::unique_ptr<duckdb::PreparedStatement>& prepared = reads_tables ? once : prepared_[sql];
  if (reads_tables) scope_.transaction.EndStatement();
  if (!prepared || prepared->HasError()) prepared = connection().Prepare(sql);
  if (prepared->HasError()) throw FromEngineError(prepared->GetErrorObject());
  duckdb::vector<duckdb::Value> no_parameters;
  const auto result = prepared->Execute(no_parameters, /*allow_stream_result=*/false);
  if (result->HasError()) throw FromEngineError(result->GetErrorObject());

  std::vector<Batch> batches;
  BatchBuilder builder(*connection().context, schema);
  while (const auto chunk = result->Fetch()) {
    builder.Append(*chunk);
    if (builder.is_full()) batches.push_back(builder.Finish());
  }
  if (builder.rows() > 0) batches.push_back(builder.Finish());
  return batches;
}

}  // namespace calve
