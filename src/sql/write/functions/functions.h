#pragma once

#include <optional>

#include "spec/expression.h"
#include "sql/engine/engine.h"

// What the queries behind writes need of the engine.
namespace calve {

// Until the next call, these functions refer to the fields of `schema`, by id:
//   calve_store(value, ID)   the value as the field's type, or an error that names the field
//   calve_default(ID)        its write default
//   calve_filter(condition, ID, column, ID, column, ...)   for ReadFilter()
void UseColumns(Engine& engine, Schema schema);

// A condition as far as Iceberg's filters can say it, with the meaning that the engine gives it.
struct ReadCondition {
  Expression covering;              // Passes every row that the condition does, whenever it is evaluated.
  std::optional<Expression> exact;  // Passes the same rows as the condition does now.
};

// Binds a query that calls calve_filter once, and does not run it.
ReadCondition ReadFilter(Engine& engine, const EngineText& query);

}  // namespace calve
