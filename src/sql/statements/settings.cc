// SET and RESET of Flink's and Spark's keys. A key of one bare word is the engine's.
#include <algorithm>
#include <array>
#include <ranges>

#include "sql/statements/handlers.h"
#include "sql/statements/objects.h"
#include "sql/statements/show/listing.h"

namespace calve {
namespace {

// The statements that read these check their values.
constexpr auto kSettings = std::to_array<std::string_view>({
    "execution.checkpointing.interval",
    "execution.runtime-mode",
    "pipeline.accept-changed-query",
    "pipeline.add-to-existing-rows",
    "pipeline.checkpoint-rows",
    "pipeline.name",
    "spark.sql.session.timeZone",
    "spark.sql.sources.partitionOverwriteMode",
    "spark.wap.id",
    "table.exec.on-error",
    "table.local-time-zone",
});

// The beginnings of keys that tune a cluster or its client, and change no result.
constexpr auto kIdleSettings = std::to_array<std::string_view>({
    "execution.checkpointing.",
    "execution.result-mode",
    "jobmanager.",
    "parallelism.default",
    "pipeline.operator-chaining",
    "restart-strategy",
    "spark.executor.",
    "spark.sql.adaptive.",
    "spark.sql.shuffle.partitions",
    "sql-client.",
    "state.",
    "table.dml-sync",
    "table.dynamic-table-options.enabled",
    "table.exec.iceberg.",
    "table.exec.mini-batch.",
    "table.exec.resource.",
    "table.optimizer.",
    "taskmanager.",
});

constexpr const char* kTimeZoneKey = "table.local-time-zone";

bool IsTimeZoneKey(std::string_view key) { return key == kTimeZoneKey || key == "spark.sql.session.timeZone"; }

// Spark's and DuckDB's words for that key. DuckDB's own RESET would choose the machine's zone.
bool TakeTimeZoneWords(SqlTokens& tokens) { return tokens.TakeWords({"TIME", "ZONE"}) || tokens.TakeIf("TIMEZONE"); }

void SetTimeZone(const StatementRun& run, const std::string& zone) {
  RunQuietly(run, "SET TimeZone = " + SqlString(zone));
  std::erase_if(run.scope.settings, [](const auto& entry) { return IsTimeZoneKey(entry.first); });
}

bool IsEngineSetting(const SqlTokens& tokens) {
  if (tokens.Peek().Is("TIME") || tokens.Peek().Is("TIMEZONE")) return false;
  return tokens.Peek().kind == SqlToken::Kind::kWord && !tokens.Peek(1).Is(".") && !tokens.Peek(1).Is("-");
}

// False for one that has no effect.
bool CheckSettingKey(const StatementRun& run, size_t offset, const std::string& key) {
  if (std::ranges::contains(kSettings, key)) return true;
  if (std::ranges::none_of(kIdleSettings, [&](std::string_view start) { return key.starts_with(start); })) {
    run.statement.FailAt(offset, Format("there is no setting {}", Quote(key)));
  }
  return false;
}

void ListSettings(const StatementRun& run, const Properties& settings) {
  Listing listing({"key", "value"});
  for (const auto& [key, value] : Redacted(settings)) listing.Add({key, value});
  listing.Send(run.sink);
}

void SetKey(const StatementRun& run, SqlTokens& tokens) {
  Properties& settings = run.scope.settings;
  if (tokens.at_end()) {
    ListSettings(run, settings);
    return;
  }
  const size_t offset = tokens.Peek().offset;
  const bool is_zone = TakeTimeZoneWords(tokens);
  const std::string key = is_zone ? kTimeZoneKey : TakeOptionKey(tokens);
  const bool has_effect = CheckSettingKey(run, offset, key);
  if (tokens.at_end()) {
    ListSettings(run, settings.contains(key) ? Properties{{key, settings[key]}} : Properties{});
    return;
  }
  if (!is_zone) {
    tokens.Expect("=");
  } else if (!tokens.TakeIf("=")) {
    tokens.TakeIf("TO");
  }
  // Spark's values stand bare, as in Europe/Paris.
  const bool is_bare = tokens.Peek().kind == SqlToken::Kind::kWord || tokens.Peek().kind == SqlToken::Kind::kNumber;
  const std::string value = is_bare ? TakeUntil(tokens, run.statement).text : TakeOptionValue(tokens);
  tokens.ExpectEnd();
  if (!has_effect) {
    run.sink.Remark(Format("{} has no effect in Calve", Quote(key)));
    return;
  }
  if (IsTimeZoneKey(key)) SetTimeZone(run, value);
  settings[key] = value;
}

void ResetKeys(const StatementRun& run, SqlTokens& tokens) {
  Properties& settings = run.scope.settings;
  auto keys = settings | std::views::keys | std::ranges::to<std::vector>();
  if (!tokens.at_end()) {
    const size_t offset = tokens.Peek().offset;
    keys = {TakeTimeZoneWords(tokens) ? kTimeZoneKey : TakeOptionKey(tokens)};
    tokens.ExpectEnd();
    CheckSettingKey(run, offset, keys.front());
  }
  for (const std::string& key : keys) {
    settings.erase(key);
    if (IsTimeZoneKey(key)) SetTimeZone(run, "UTC");
  }
}

}  // namespace

bool RunSetting(const StatementRun& run) {
  SqlTokens tokens = TokensOf(run.statement);
  const bool sets = tokens.TakeIf("SET");
  if ((!sets && !tokens.TakeIf("RESET")) || IsEngineSetting(tokens)) return false;
  if (sets) {
    SetKey(run, tokens);
  } else {
    ResetKeys(run, tokens);
  }
  return true;
}

}  // namespace calve
