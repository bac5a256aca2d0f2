#pragma once

#include <initializer_list>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "spec/properties.h"
#include "spec/sql_tokens.h"
#include "spec/type.h"
#include "sql/text/statement.h"

// The pieces that the parsers of Calve's own statement forms share.
namespace calve {

// A cursor over the statement, which must outlive it. Its faults point at the place, as Statement::FailAt() does.
SqlTokens TokensOf(const Statement& statement);

// "lake.db.`my table`", for Scope::Resolve().
std::vector<std::string> TakeDottedName(SqlTokens& tokens, std::string_view what);

// "(a, b)"
std::vector<std::string> TakeNameList(SqlTokens& tokens);

// All up to the end, an unmatched closing bracket, or one of `stops` outside brackets and CASE ... END. It may be
// empty.
Statement TakeUntil(SqlTokens& tokens, const Statement& statement, std::initializer_list<std::string_view> stops = {});

// A constant of that type: 12, -1.5, 'text', TRUE, NULL, DATE '2026-01-31', X'00ff'.
Value TakeLiteral(SqlTokens& tokens, const Type& type);

struct OptionList {
  Properties values;
  std::map<std::string, size_t, std::less<>> offsets;  // Of each key in the statement, for FailAt().
};

// 'a.b' or, as Spark allows, a.b or "a.b".
std::string TakeOptionKey(SqlTokens& tokens);
std::string TakeOptionValue(SqlTokens& tokens);

// Adds "('key' = 'value', ...)" to `options`. A key that is there already is an error.
void TakeOptions(SqlTokens& tokens, OptionList& options);

// Flink's /*+ OPTIONS('key' = 'value') */.
struct OptionsHint {
  size_t begin = 0;  // The comment's bytes.
  size_t end = 0;
  OptionList options;
};

std::vector<OptionsHint> FindOptionsHints(const Statement& statement);

// Users' text inside SQL: 'it''s', and "a ""name""" for the engine.
std::string SqlString(std::string_view text);
std::string EngineName(std::string_view name);

// Always in backticks, which mean a name in every dialect, so that none is taken for a keyword.
std::string Backticked(std::string_view name);

}  // namespace calve
