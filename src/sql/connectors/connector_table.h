#pragma once

#include <memory>
#include <string>
#include <vector>

#include "sql/connectors/option_reader.h"
#include "sql/connectors/stream_source.h"
#include "sql/statement_run.h"
#include "sql/text/create_table.h"

namespace calve {

// CREATE TABLE ... WITH ('connector' = ...). It lasts as long as the session.
struct ConnectorTable {
  std::string name;
  Schema schema;     // With its metadata and computed columns.
  Statement source;  // The statement that made it, secrets and all.

  CreateTableStatement definition;
  StreamSource stream;

  OptionReader Options() const;
};

// The handler of such statements.
bool RunConnectorStatement(const StatementRun& run);

// The table that a name of one part means, whatever its case. Null if there is none.
std::shared_ptr<const ConnectorTable> FindConnectorTable(const Scope& scope, const std::vector<std::string>& name);

// The source that the table is under `options`, which are its own and perhaps those of a hint.
StreamSource MakeStreamSource(const Scope& scope, const ConnectorTable& table, OptionReader options);

}  // namespace calve
