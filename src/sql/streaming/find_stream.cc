#include "sql/streaming/find_stream.h"

#include <algorithm>
#include <array>
#include <duckdb/parser/tableref/basetableref.hpp>
#include <iterator>
#include <ranges>
#include <span>
#include <utility>
#include <vector>

#include "sql/connectors/batch_query.h"
#include "sql/connectors/connector_options.h"
#include "sql/connectors/connector_table.h"
#include "sql/engine/table_refs.h"
#include "sql/streaming/bound_query.h"
#include "sql/streaming/query_tree.h"

namespace calve {
namespace {

// A table whose hint makes it a stream, or another stream than it is.
struct HintedTable {
  size_t begin = 0;  // Its name's bytes in the query.
  size_t end = 0;
  StreamSource source;
};

bool AsksForStream(const OptionsHint& hint) { return ToLower(GetString(hint.options.values, "streaming")) == "true"; }

// Whether a connector table has a column of this name, and if so whether that is its processing time.
std::optional<bool> IsProcessingTime(const Scope& scope, const std::string& name) {
  std::optional<bool> verdict;
  for (const auto& table : scope.connector_tables | std::views::values) {
    for (const ColumnDefinition& column : table->definition.columns) {
      if (FoldName(column.field.name) != FoldName(name)) continue;
      verdict = verdict.value_or(false) || (column.expression && TokensOf(*column.expression).Peek().Is("PROCTIME"));
    }
  }
  return verdict;
}

// FOR SYSTEM_TIME AS OF the processing time is what every look-up does.
void TakeLookUpTimes(const Scope& scope, Statement& query) {
  const Statement original = query;
  for (SqlTokens tokens = TokensOf(original); !tokens.at_end();) {
    const size_t begin = tokens.Peek().offset;
    if (!tokens.TakeWords({"FOR", "SYSTEM_TIME", "AS", "OF"})) {
      tokens.Take();
    } else if (tokens.TakeWords({"PROCTIME", "(", ")"})) {
      Blank(query, begin, tokens.taken_end());
    } else if (tokens.Peek().is_name() && (tokens.Peek(1).Is(".") || tokens.Peek(1).is_name())) {
      const std::optional<bool> is_processing_time = IsProcessingTime(scope, TakeDottedName(tokens, "a column").back());
      if (is_processing_time == true) Blank(query, begin, tokens.taken_end());
      if (is_processing_time == false) RefuseQuery("it joins a table as of each record's own time");
    }
  }
}

// The engine would take these for faults of syntax.
void RefuseFlinkOnlyForms(const Statement& query) {
  for (SqlTokens tokens = TokensOf(query); !tokens.at_end(); tokens.Take()) {
    const bool may_be_window = tokens.Peek().Is("(") || tokens.Peek().Is("BY") || tokens.Peek().Is(",");
    for (const std::string_view window : {"HOP", "CUMULATE", "SESSION"}) {
      if (may_be_window && tokens.Peek(1).Is(window) && tokens.Peek(2).Is("(")) {
        RefuseQuery(Format("it has a {} window, and only TUMBLE gives each record one group", window));
      }
    }
    if (tokens.Peek().Is("MATCH_RECOGNIZE") && tokens.Peek(1).Is("(")) RefuseQuery("it has MATCH_RECOGNIZE");
  }
}

// Takes those hints out of the query's text.
std::vector<HintedTable> TakeStreamHints(const Scope& scope, Statement& query) {
  const Statement original = query;
  const SqlTokens tokens = TokensOf(original);
  const std::vector<SqlToken>& all = tokens.all();
  std::vector<HintedTable> tables;
  for (const OptionsHint& hint : FindOptionsHints(original)) {
    auto at = std::ranges::lower_bound(all, hint.begin, {}, &SqlToken::offset);
    std::vector<std::string> name;
    while (at != all.begin() && std::prev(at)->is_name()) {
      name.insert(name.begin(), (--at)->text);
      if (at == all.begin() || !std::prev(at)->Is(".")) break;
      --at;
    }
    const auto connector = FindConnectorTable(scope, name);
    if (!connector && !AsksForStream(hint)) continue;
    const bool follows_table =
        !name.empty() && at != all.begin() && !std::prev(at)->Is("AS") &&
        (!std::prev(at)->is_name() || std::ranges::any_of(std::array{"FROM", "JOIN", "TABLE"},
                                                          [&](const char* word) { return std::prev(at)->Is(word); }));
    if (!follows_table) original.FailAt(hint.begin, "this hint stands directly after the name of its table");
    OptionReader options = connector ? connector->Options() : OptionReader(original, hint.begin);
    options.Add(original, hint.options);
    tables.push_back({.begin = at->offset,
                      .end = hint.begin,
                      .source = connector ? MakeStreamSource(scope, *connector, std::move(options))
                                          : ReadTableOptions(scope, scope.Resolve(name), options)});
    Blank(query, hint.begin, hint.end);
  }
  return tables;
}

std::string MarkerOfHint(size_t index) { return Format("_calve_hinted_{}", index); }

// Gives the hinted tables names by which they are known wherever they are copied to.
void MarkHintedTables(duckdb::QueryNode& node, const EngineText& text, const std::vector<HintedTable>& hinted) {
  std::vector<bool> is_found(hinted.size());
  ForEachNamedTable(node, [&](duckdb::unique_ptr<duckdb::TableRef>& table) {
    if (!table->query_location.IsValid()) return;
    const size_t location = table->query_location.GetIndex();
    const size_t offset = location < text.source_offsets.size() ? text.source_offsets[location] : location;
    for (size_t index = 0; index < hinted.size(); ++index) {
      if (offset < hinted[index].begin || offset >= hinted[index].end) continue;
      auto& name = table->Cast<duckdb::BaseTableRef>();
      if (name.at_clause) text.source.FailAt(offset, "a stream cannot be read as of a time or a version");
      if (name.alias.empty()) name.alias = name.table_name;
      name.catalog_name = name.schema_name = "";
      name.table_name = MarkerOfHint(index);
      is_found[index] = true;
    }
  });
  for (size_t index = 0; index < hinted.size(); ++index) {
    if (!is_found[index])
      text.source.FailAt(hinted[index].end, "this hint stands directly after the name of its table");
  }
}

bool SelectsAll(const duckdb::QueryNode& node, const duckdb::TableRef& table) {
  return node.ToString() == "SELECT * FROM " + table.ToString() && !table.sample && table.column_name_alias.empty();
}

void NoteLookUps(const Scope& scope, duckdb::QueryNode& node, StreamReading& reading) {
  ForEachNamedTable(node, [&](duckdb::unique_ptr<duckdb::TableRef>& table) {
    const auto& name = table->Cast<duckdb::BaseTableRef>();
    std::vector<std::string> parts = {name.catalog_name, name.schema_name, name.table_name};
    std::erase(parts, "");
    if (parts.size() == 1 && scope.temporaries.contains(FoldName(name.table_name))) {
      reading.temporary_table = name.table_name;
    } else if (parts.size() > 1 || (!scope.current_space.empty() && !FindConnectorTable(scope, parts))) {
      reading.looked_up.push_back(Folded(scope.Resolve(std::move(parts))));
    }
  });
}

}  // namespace

FullName Folded(FullName name) {
  for (std::string& part : name.table.space) part = FoldName(part);
  name.table.name = FoldName(name.table.name);
  return name;
}

void Blank(Statement& query, size_t begin, size_t end) {
  std::ranges::replace_if(std::span(query.text).subspan(begin, end - begin), [](char c) { return c != '\n'; }, ' ');
}

bool MayReadStream(const Scope& scope, const Statement& query) {
  return !scope.connector_tables.empty() || std::ranges::any_of(FindOptionsHints(query), AsksForStream);
}

std::optional<StreamReading> FindStream(const Scope& scope, Engine& engine, const Statement& query) {
  RefuseFlinkOnlyForms(query);
  Statement plain = query;
  const std::vector<HintedTable> hinted = TakeStreamHints(scope, plain);
  TakeLookUpTimes(scope, plain);
  StreamReading reading{.original = ToEngineDialect(plain, scope)};
  reading.original.source = query;
  const QueryTree tree = ParseQueryTree(reading.original.text);
  if (!tree) return std::nullopt;
  MarkHintedTables(*tree->node, reading.original, hinted);
  reading.definitions = InlineNamedQueries(*tree->node, scope, engine.connection());

  using Use = std::pair<duckdb::unique_ptr<duckdb::TableRef>*, const StreamSource*>;
  std::vector<Use> streams;
  std::vector<Use> files;
  ForEachNamedTable(*tree->node, [&](duckdb::unique_ptr<duckdb::TableRef>& table) {
    const auto& name = table->Cast<duckdb::BaseTableRef>();
    if (!name.schema_name.empty() || !name.catalog_name.empty()) return;
    for (size_t index = 0; index < hinted.size(); ++index) {
      if (name.table_name == MarkerOfHint(index)) streams.emplace_back(&table, &hinted[index].source);
    }
    if (const auto connector = FindConnectorTable(scope, {name.table_name})) {
      (connector->stream.is_static ? files : streams).emplace_back(&table, &connector->stream);
    }
  });
  if (streams.empty()) streams = files;
  if (streams.empty()) return std::nullopt;

  reading.source = *streams.front().second;
  if (const auto connector = reading.source.feed ? nullptr : FindConnectorTable(scope, {reading.source.label})) {
    for (const ColumnDefinition& column : connector->definition.columns) {
      if (column.expression) reading.definitions.push_back(column.expression->text);
    }
  }
  reading.copies_table = reading.source.feed && SelectsAll(*tree->node, **streams.front().first);
  reading.has_other_streams = streams.size() > 1;
  QueryTree columns = ParseQueryTree(Format("SELECT {} FROM {}", reading.source.SelectList(), kStreamInput));
  Assert(columns != nullptr, "a source's columns have been described");
  ReplaceByQuery(*streams.front().first, std::move(columns));
  NoteLookUps(scope, *tree->node, reading);
  ResolveTableNames(scope, *tree);
  SpellOutDoubles(*tree->node);
  reading.sql = tree->ToString();
  return reading;
}

}  // namespace calve
