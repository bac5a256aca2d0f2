#pragma once

#include <duckdb.hpp>
#include <duckdb/parser/query_node/select_node.hpp>
#include <duckdb/parser/statement/select_statement.hpp>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "sql/scope.h"

// Ways into the engine's tree of a parsed query.
namespace calve {

using QueryTree = duckdb::unique_ptr<duckdb::SelectStatement>;
using TableVisitor = std::function<void(duckdb::unique_ptr<duckdb::TableRef>&)>;

// A column of the stream's input that numbers the rows of a batch.
inline constexpr std::string_view kRowNumberColumn = "_calve_row";

// Null unless the text is one query.
QueryTree ParseQueryTree(const std::string& sql);

QueryTree CopyTree(const duckdb::SelectStatement& tree);

// Visits each table that is read by name, at any depth. The visitor may replace it.
void ForEachNamedTable(duckdb::QueryNode& node, const TableVisitor& visit);

// Puts `query` in the place of a table, under the table's name or alias.
void ReplaceByQuery(duckdb::unique_ptr<duckdb::TableRef>& table, QueryTree query,
                    const duckdb::vector<std::string>& column_names = {});

// Writes out each use of a WITH query, and of a temporary view of `session`. Gives the views' definitions.
std::vector<std::string> InlineNamedQueries(duckdb::QueryNode& node, const Scope& scope, duckdb::Connection& session);

// The engine writes 1e0 as 1.0, which it reads as a decimal. After this, the text of the tree means what the tree does.
void SpellOutDoubles(duckdb::QueryNode& node);

// Adds kRowNumberColumn to each select list from the stream's input up. False if the query does not read that.
bool CarryRowNumber(duckdb::QueryNode& node);

}  // namespace calve
