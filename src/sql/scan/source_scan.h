#pragma once

#include <duckdb.hpp>
#include <map>
#include <memory>
#include <string>

#include "sql/engine/row_source.h"

// Reads a RowSource, on one thread.
namespace calve {

struct SharedSource : std::enable_shared_from_this<SharedSource> {
  explicit SharedSource(RowSource source) : rows(std::move(source)) {}

  RowSource rows;
};

duckdb::TableFunction SourceScanFunction();
duckdb::unique_ptr<duckdb::FunctionData> BindSourceScan(std::shared_ptr<SharedSource> source);

using NamedSources = std::map<std::string, std::shared_ptr<SharedSource>>;

// calve_source('name'). `sources` must outlive it.
inline constexpr const char* kNamedSourceFunction = "calve_source";
duckdb::TableFunction NamedSourceFunction(const NamedSources& sources);

}  // namespace calve
