// Functions of Flink and Spark that DuckDB lacks, under that name or with that many arguments.
#include <algorithm>
#include <array>

#include "base/text.h"
#include "sql/dialect/rewriter.h"

namespace calve {
namespace {

struct FunctionRule {
  std::string_view names;  // Each with a space on both sides.
  size_t arguments;
  // $1 is the first argument. @ is the last as a date pattern, and # the first as a unit of time.
  std::string_view pattern;
};

constexpr auto kFunctionRules = std::to_array<FunctionRule>({
    {" NVL ", 2, "coalesce($1, $2)"},
    {" NVL2 ", 3, "(CASE WHEN ($1) IS NOT NULL THEN $2 ELSE $3 END)"},
    {" ISNULL ", 1, "(($1) IS NULL)"},
    {" ISNOTNULL ", 1, "(($1) IS NOT NULL)"},
    {" PMOD ", 2, "(CASE WHEN ($1) % ($2) < 0 THEN (($1) % ($2) + ($2)) % ($2) ELSE ($1) % ($2) END)"},
    {" RAND ", 0, "random()"},
    {" STRING ", 1, "CAST($1 AS VARCHAR)"},
    {" BIGINT ", 1, "CAST($1 AS BIGINT)"},
    {" INT ", 1, "CAST($1 AS INTEGER)"},
    {" DOUBLE ", 1, "CAST($1 AS DOUBLE)"},

    {" STARTSWITH ", 2, "starts_with($1, $2)"},
    {" ENDSWITH ", 2, "ends_with($1, $2)"},
    {" LOCATE ", 2, "strpos($2, $1)"},
    {" REGEXP REGEXP_LIKE RLIKE ", 2, "regexp_matches($1, $2)"},
    {" SPLIT_INDEX ", 3, "(CASE WHEN ($3) >= 0 THEN string_split($1, $2)[($3) + 1] END)"},
    {" GET_JSON_OBJECT ", 2, "json_extract_string($1, $2)"},
    {" UNBASE64 ", 1, "from_base64($1)"},

    {" ARRAY_SIZE CARDINALITY ", 1, "size($1)"},
    {" ARRAY_JOIN ", 2, "array_to_string($1, $2)"},
    {" ARRAY_MAX ", 1, "list_max($1)"},
    {" ARRAY_MIN ", 1, "list_min($1)"},
    {" SORT_ARRAY ", 1, "list_sort($1, 'ASC', 'NULLS FIRST')"},
    {" MAP_FROM_ARRAYS ", 2, "map($1, $2)"},
    {" MAP_CONTAINS_KEY ", 2, "map_contains($1, $2)"},
    {" EXPLODE ", 1, "unnest($1)"},
    {" COLLECT_LIST ", 1, "list($1) FILTER (WHERE ($1) IS NOT NULL)"},
    {" COLLECT_SET ", 1, "list(DISTINCT $1) FILTER (WHERE ($1) IS NOT NULL)"},

    {" CURRENT_TIMESTAMP PROCTIME CURRENT_ROW_TIMESTAMP ", 0, "now()"},
    {" TO_DATE ", 1, "CAST($1 AS DATE)"},
    {" TO_DATE ", 2, "date(strptime($1, @))"},
    {" TO_TIMESTAMP ", 2, "strptime($1, @)"},
    {" DATE_FORMAT ", 2, "strftime(CAST($1 AS TIMESTAMP), @)"},
    {" FROM_UNIXTIME ", 1, "strftime(to_timestamp($1), '%Y-%m-%d %H:%M:%S')"},
    {" FROM_UNIXTIME ", 2, "strftime(to_timestamp($1), @)"},
    {" UNIX_TIMESTAMP ", 0, "CAST(floor(epoch(now())) AS BIGINT)"},
    {" UNIX_TIMESTAMP UNIX_SECONDS ", 1, "CAST(floor(epoch(CAST($1 AS TIMESTAMPTZ))) AS BIGINT)"},
    {" UNIX_TIMESTAMP ", 2, "CAST(floor(epoch(CAST(strptime($1, @) AS TIMESTAMPTZ))) AS BIGINT)"},
    {" UNIX_MILLIS ", 1, "epoch_ms(CAST($1 AS TIMESTAMPTZ))"},
    {" UNIX_MICROS ", 1, "epoch_us(CAST($1 AS TIMESTAMPTZ))"},
    {" TIMESTAMP_SECONDS ", 1, "to_timestamp($1)"},
    {" TIMESTAMP_MILLIS TO_TIMESTAMP_LTZ ", 1, "make_timestamptz(CAST($1 AS BIGINT) * 1000)"},
    {" TIMESTAMP_MICROS ", 1, "make_timestamptz(CAST($1 AS BIGINT))"},
    {" TO_TIMESTAMP_LTZ ", 2,
     "make_timestamptz(CAST(CAST($1 AS DECIMAL(28, 6)) * CASE $2 WHEN 0 THEN 1000000 WHEN 3 THEN 1000 WHEN 6 THEN 1 "
     "ELSE error('the precision of TO_TIMESTAMP_LTZ must be 0, 3 or 6') END AS BIGINT))"},
    {" DATEDIFF DATE_DIFF ", 2, "(CAST($1 AS DATE) - CAST($2 AS DATE))"},
    {" DATE_SUB ", 2, "(CAST($1 AS DATE) - ($2))"},
    {" ADD_MONTHS ", 2, "CAST(CAST($1 AS DATE) + to_months($2) AS DATE)"},
    {" TIMESTAMPADD ", 3, "(($3) + INTERVAL ($2) #)"},
    {" TIMESTAMPDIFF ", 3, "date_sub('#', $2, $3)"},
    {" TUMBLE TUMBLE_START ", 2, "time_bucket($2, $1, TIMESTAMP '1970-01-01')"},
    {" TUMBLE_END ", 2, "(time_bucket($2, $1, TIMESTAMP '1970-01-01') + ($2))"},
});

constexpr std::string_view kTimeUnits = " YEAR QUARTER MONTH WEEK DAY HOUR MINUTE SECOND MILLISECOND MICROSECOND ";

std::string TimeUnitAt(const Rewriter& rewriter, TokenRange unit) {
  if (unit.size() != 1 || !IsAmong(rewriter.At(unit.begin), kTimeUnits)) {
    rewriter.FailAt(unit.begin, "expected a unit of time, such as DAY");
  }
  return rewriter.At(unit.begin).text;
}

void ApplyFunctionRule(Rewriter& rewriter, size_t at, std::string_view pattern, std::span<const TokenRange> items) {
  const size_t mark = pattern.find_first_of("@#");
  rewriter.Expand(pattern.substr(0, pattern.contains('#') ? 0 : mark), items, at);
  if (mark == std::string_view::npos) return;
  if (pattern[mark] == '#') {
    rewriter.Expand(std::string(pattern).replace(mark, 1, TimeUnitAt(rewriter, items.front())), items, at);
  } else {
    rewriter.Write(StrftimePattern(rewriter, items.back()), items.back().begin);
    rewriter.Expand(pattern.substr(mark + 1), items, at);
  }
}

// The two that DuckDB has with one argument of another kind: FLOOR(ts TO HOUR) and TO_TIMESTAMP('text').
bool RewriteOverload(Rewriter& rewriter, size_t at, TokenRange item) {
  if (rewriter.At(at).Is("FLOOR") && item.size() > 2 && rewriter.At(item.end - 2).Is("TO")) {
    const auto parts = std::to_array<TokenRange>({{item.end - 1, item.end}, {item.begin, item.end - 2}});
    ApplyFunctionRule(rewriter, at, "date_trunc('#', $2)", parts);
    return true;
  }
  const SqlToken& first = rewriter.At(item.begin);
  const bool is_text =
      (item.size() == 1 && first.kind == SqlToken::Kind::kString && first.text.contains('-')) ||
      (IsAmong(first, " FROM_UNIXTIME DATE_FORMAT ") && rewriter.CloseOf(item.begin + 1) + 1 == item.end);
  if (!rewriter.At(at).Is("TO_TIMESTAMP") || !is_text) return false;
  rewriter.Expand("CAST($1 AS TIMESTAMP)", {&item, 1}, at);
  return true;
}

}  // namespace

size_t RewriteFunction(Rewriter& rewriter, size_t at) {
  if (!IsCall(rewriter, at)) return at;
  const size_t end = rewriter.CloseOf(at + 1) + 1;
  const std::vector<TokenRange> items = rewriter.ItemsIn(at + 1);
  if (items.size() == 1 && RewriteOverload(rewriter, at, items.front())) return end;
  const std::string name = ' ' + ToUpper(rewriter.At(at).text) + ' ';
  const auto* rule = std::ranges::find_if(kFunctionRules, [&](const FunctionRule& candidate) {
    return candidate.arguments == items.size() && candidate.names.contains(name);
  });
  if (rule == kFunctionRules.end()) return at;
  ApplyFunctionRule(rewriter, at, rule->pattern, items);
  return end;
}

}  // namespace calve
