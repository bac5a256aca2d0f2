// Tables in FROM: long names, time travel, hints and window functions.
#include <algorithm>
#include <optional>

#include "base/error.h"
#include "sql/dialect/rewriter.h"
#include "sql/engine/names.h"

namespace calve {
namespace {

constexpr std::string_view kEndsFromClause =
    " WHERE GROUP ORDER HAVING LIMIT OFFSET FETCH UNION EXCEPT INTERSECT WINDOW QUALIFY SELECT VALUES RETURNING ";
constexpr std::string_view kContinuesFromClause =
    " JOIN LEFT RIGHT FULL INNER CROSS NATURAL ASOF POSITIONAL SEMI ANTI ON USING TABLESAMPLE PIVOT UNPIVOT WHEN SET "
    "LATERAL FOR AT TO WITH FROM TABLE ";

// These shape only how Flink spreads a read over its tasks.
constexpr std::string_view kIdleReadOptions =
    " split-size split-lookback split-file-open-cost include-column-stats monitor-interval "
    "max-planning-snapshot-count max-allowed-planning-failures ";

bool IsClauseWord(const SqlToken& token) {
  return IsAmong(token, kEndsFromClause) || IsAmong(token, kContinuesFromClause);
}

bool BeginsFromClause(const Rewriter& rewriter, size_t at) {
  if (!rewriter.At(at).Is("FROM")) return false;
  if (rewriter.At(at - 1).Is("DISTINCT") && IsAmong(rewriter.At(at - 2), " IS NOT ")) return false;
  const size_t open = rewriter.EnclosingOf(at);
  return open == std::string::npos || !IsAmong(rewriter.At(open - 1), " EXTRACT SUBSTRING TRIM OVERLAY ");
}

size_t EndOfDottedName(const Rewriter& rewriter, size_t at) {
  while (rewriter.At(at + 1).Is(".") && rewriter.At(at + 2).is_name()) at += 2;
  return at + 1;
}

size_t EndOfOperand(const Rewriter& rewriter, size_t at) {
  if (IsAmong(rewriter.At(at), " + - ")) ++at;
  const bool is_interval = rewriter.At(at).Is("INTERVAL");
  if (is_interval || (IsAmong(rewriter.At(at), " DATE TIMESTAMP TIMESTAMPTZ TIMESTAMP_LTZ TIMESTAMP_NTZ ") &&
                      rewriter.At(at + 1).kind == SqlToken::Kind::kString)) {
    ++at;
  }
  if (rewriter.At(at).kind == SqlToken::Kind::kEnd || IsAmong(rewriter.At(at), " , ) ] ")) {
    rewriter.FailAt(at, "expected a time, a snapshot id or a name");
  }
  if (rewriter.At(at).is_name()) {
    at = EndOfDottedName(rewriter, at);
    if (rewriter.At(at).Is("(")) at = std::max(at, rewriter.CloseOf(at)) + 1;
  } else {
    at = std::max(at, rewriter.CloseOf(at)) + 1;
  }
  constexpr std::string_view kUnits =
      " YEAR YEARS MONTH MONTHS WEEK WEEKS DAY DAYS HOUR HOURS MINUTE MINUTES SECOND SECONDS MILLISECOND MILLISECONDS ";
  if (is_interval && IsAmong(rewriter.At(at), kUnits)) ++at;
  while (rewriter.At(at).Is("::") && rewriter.At(at + 1).is_name()) at += 2;
  return at;
}

struct TimeTravel {
  bool by_time = false;
  TokenRange value;  // Empty for a hint's, which is `text`.
  std::string text;
  size_t anchor = 0;
};

std::optional<TimeTravel> AsOfClause(const Rewriter& rewriter, size_t at) {
  const size_t word = rewriter.At(at).Is("FOR") ? at + 1 : at;
  const bool by_time = IsAmong(rewriter.At(word), " SYSTEM_TIME TIMESTAMP ");
  if (!by_time && !IsAmong(rewriter.At(word), " SYSTEM_VERSION VERSION ")) return std::nullopt;
  if (!rewriter.At(word + 1).Is("AS") || !rewriter.At(word + 2).Is("OF")) return std::nullopt;
  size_t end = EndOfOperand(rewriter, word + 3);
  while (IsAmong(rewriter.At(end), " + - * / ")) end = EndOfOperand(rewriter, end + 1);
  return TimeTravel{.by_time = by_time, .value = {word + 3, end}, .anchor = word};
}

void AddHintedTravel(const Rewriter& rewriter, const OptionsHint& hint, size_t anchor,
                     std::optional<TimeTravel>& travel) {
  for (const auto& [key, value] : hint.options.values) {
    const size_t offset = hint.options.offsets.at(key);
    const auto refuse = [&](std::string_view problem) { rewriter.statement().FailAt(offset, problem); };
    if (kIdleReadOptions.contains(' ' + key + ' ') || (key == "streaming" && ToLower(value) == "false")) continue;
    const bool is_number = key == "snapshot-id" || key == "as-of-timestamp";
    if (key == "streaming") refuse("a streaming read is for INSERT INTO. `calve changes --follow` shows changes");
    if (!is_number && key != "branch" && key != "tag") {
      refuse(
          Format("a batch query has no option {}. It takes snapshot-id, branch, tag or as-of-timestamp", Quote(key)));
    }
    if (travel) refuse("the table's snapshot is chosen twice");
    if (is_number && !ParseInteger(value)) refuse(Format("{} must be a whole number", Quote(key)));
    travel = {.by_time = key == "as-of-timestamp", .text = is_number ? value : SqlString(value), .anchor = anchor};
  }
}

void WriteTimeTravel(Rewriter& rewriter, const TimeTravel& travel) {
  rewriter.Write(Format("AT ({} => {}", travel.by_time ? "TIMESTAMP" : "VERSION", travel.text), travel.anchor);
  // Spark counts seconds here, where the engine would count milliseconds.
  const bool is_seconds =
      travel.by_time && travel.value.size() == 1 && rewriter.At(travel.value.begin).kind == SqlToken::Kind::kNumber;
  rewriter.Expand(is_seconds ? "to_timestamp($1))" : "$1)", {&travel.value, 1}, travel.anchor);
}

size_t EndOfAlias(const Rewriter& rewriter, size_t at) {
  if (rewriter.At(at).Is("AS")) {
    ++at;
  } else if (IsClauseWord(rewriter.At(at)) || AsOfClause(rewriter, at)) {
    return at;
  }
  if (!rewriter.At(at).is_name()) return at;
  return rewriter.At(at + 1).Is("(") ? std::max(at + 1, rewriter.CloseOf(at + 1)) + 1 : at + 1;
}

void WriteTableName(Rewriter& rewriter, TokenRange name) {
  if (name.size() == 1) {
    rewriter.Copy(name.begin);
    return;
  }
  std::vector<std::string> parts;
  for (size_t i = name.begin; i < name.end; i += 2) parts.push_back(rewriter.At(i).text);
  if (parts.size() > 3) parts = ToEngineName(rewriter.scope(), std::move(parts));
  for (std::string& part : parts) part = EngineName(part);
  rewriter.Write(Join(parts, "."), name.begin);
}

// TABLE(TUMBLE(TABLE t, DESCRIPTOR(ts), size))
size_t RewriteWindowTable(Rewriter& rewriter, size_t at) {
  const size_t close = rewriter.CloseOf(at + 1);
  std::vector<TokenRange> items = rewriter.ItemsIn(at + 3);
  if (close != rewriter.CloseOf(at + 3) + 1 || items.size() != 3 || !rewriter.At(items[1].begin).Is("DESCRIPTOR") ||
      items[1].size() < 4) {
    rewriter.FailAt(at + 2, "expected TUMBLE(TABLE name, DESCRIPTOR(column), INTERVAL size)");
  }
  if (rewriter.At(items[0].begin).Is("TABLE")) ++items[0].begin;
  items[1] = {items[1].begin + 2, items[1].end - 1};
  rewriter.Expand(
      "(SELECT *, time_bucket($3, $2, TIMESTAMP '1970-01-01') AS window_start, window_start + ($3) AS window_end, "
      "window_end - INTERVAL 1 MILLISECOND AS window_time FROM $1)",
      items, at + 2);
  return close + 1;
}

}  // namespace

std::vector<bool> FindTablePlaces(const Rewriter& rewriter, size_t count) {
  std::vector<bool> places(count + 1);
  std::vector<bool> in_from(count + 1);  // By the place after the enclosing bracket.
  for (size_t i = 0; i < count; ++i) {
    const SqlToken& token = rewriter.At(i);
    if (rewriter.At(i - 1).Is(".")) continue;
    const size_t level = rewriter.EnclosingOf(i) + 1;
    if (IsAmong(token, kEndsFromClause)) in_from[level] = false;
    const bool begins = BeginsFromClause(rewriter, i);
    if (begins) in_from[level] = true;
    if (token.Is("(") && places[i] && !IsAmong(rewriter.At(i + 1), " WITH PIVOT UNPIVOT ")) in_from[i + 1] = true;
    places[i + 1] = begins || IsAmong(token, " JOIN TABLE PIVOT UNPIVOT ") || (token.Is(",") && in_from[level]) ||
                    (token.Is("(") && places[i]) || (i == 0 && IsAmong(token, " SUMMARIZE DESCRIBE DESC COPY "));
  }
  return places;
}

size_t RewriteTableReference(Rewriter& rewriter, size_t at) {
  if (!rewriter.IsTablePlace(at) || !rewriter.At(at).is_name()) return at;
  if (rewriter.At(at).Is("TABLE") && rewriter.At(at + 1).Is("(") && rewriter.At(at + 2).Is("TUMBLE")) {
    return RewriteWindowTable(rewriter, at);
  }
  const TokenRange name = {at, EndOfDottedName(rewriter, at)};
  if (rewriter.At(name.end).Is("(") || (name.size() == 1 && IsClauseWord(rewriter.At(at)))) return at;

  // Flink and Spark put the alias last, and DuckDB before AT.
  std::optional<TimeTravel> travel = AsOfClause(rewriter, name.end);
  const size_t alias_begin = travel ? travel->value.end : name.end;
  const TokenRange alias = {alias_begin, EndOfAlias(rewriter, alias_begin)};
  size_t end = alias.end;
  if (!travel) {
    travel = AsOfClause(rewriter, end);
    if (travel) end = travel->value.end;
  }
  if (const OptionsHint* hint = rewriter.TakeHintAfter(name.end - 1)) AddHintedTravel(rewriter, *hint, at, travel);
  if (const OptionsHint* hint = alias.size() > 0 ? rewriter.TakeHintAfter(alias.end - 1) : nullptr) {
    AddHintedTravel(rewriter, *hint, at, travel);
  }
  if (!travel && name.size() == 1) return at;
  WriteTableName(rewriter, name);
  if (!travel) return name.end;
  for (size_t i = alias.begin; i < alias.end; ++i) rewriter.Copy(i);
  WriteTimeTravel(rewriter, *travel);
  return end;
}

}  // namespace calve
