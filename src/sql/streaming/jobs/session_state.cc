#include "sql/streaming/jobs/session_state.h"

#include <algorithm>
#include <array>
#include <duckdb.hpp>
#include <duckdb/main/client_config.hpp>
#include <string_view>
#include <utility>

#include "base/text.h"
#include "sql/engine/errors.h"
#include "sql/text/syntax.h"

namespace calve {
namespace {

// Each with its usual value. The time zone is always copied.
constexpr auto kSettingsOfResults = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"TimeZone", ""},
    {"Calendar", "gregorian"},
    {"default_collation", ""},
    {"default_null_order", "nulls_last"},
    {"default_order", "ascending"},
    {"ieee_floating_point_ops", "true"},
    {"integer_division", "false"},
    {"old_implicit_casting", "false"},
    {"scalar_subquery_error_on_multiple_rows", "true"},
});

}  // namespace

std::vector<std::string> CopySessionState(Engine& session, const std::string& query) {
  std::vector<std::string> statements;
  for (const auto& [name, usual] : kSettingsOfResults) {
    const auto result = session.connection().Query(Format("SELECT current_setting('{}')", name));
    if (result->HasError()) throw FromEngineError(result->GetErrorObject());
    const std::string value = result->GetValue(0, 0).ToString();
    if (ToLower(value) != usual) statements.push_back(Format("SET {} = {}", name, SqlString(value)));
  }
  const std::string text = ToLower(query);
  if (!text.contains("getvariable")) return statements;
  for (const auto& [name, value] : duckdb::ClientConfig::GetConfig(*session.connection().context).user_variables) {
    if (!text.contains(ToLower(SqlString(name)))) continue;
    statements.push_back(Format("SET VARIABLE {} = CAST({} AS {})", EngineName(ToLower(name)), value.ToSQLString(),
                                value.type().ToString()));
  }
  std::ranges::sort(statements);
  return statements;
}

}  // namespace calve
