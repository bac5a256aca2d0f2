#include "maintenance/expiry/history_tags.h"

#include <algorithm>
#include <array>
#include <optional>

#include "base/iso8601.h"
#include "base/text.h"
#include "table/commit/upkeep_property.h"

namespace calve {
namespace {

constexpr int64_t kHourMs = 3'600'000;
constexpr int64_t kMostHistoryTags = 1'000'000;

struct TagSeries {
  std::string_view prefix;
  std::string_view property;
  int64_t usual_count;
  int64_t period_ms;

  int64_t PeriodOf(int64_t time_ms) const { return FloorDivide(time_ms, period_ms); }

  std::string NameOf(int64_t period) const {
    if (period_ms != kHourMs) return Format("{}{}", prefix, FormatDate(period));
    const int64_t day = FloorDivide(period, 24);
    return Format("{}{}T{:02}", prefix, FormatDate(day), period - (day * 24));
  }

  std::optional<int64_t> PeriodNamed(std::string_view name) const {
    if (!name.starts_with(prefix)) return std::nullopt;
    const std::optional<DateTime> time =
        ParseDateTime(Format("{}{}", name.substr(prefix.size()), period_ms == kHourMs ? ":00" : ""));
    if (!time) return std::nullopt;
    const int64_t period = FloorDivide(time->seconds, period_ms / 1000);
    return NameOf(period) == name ? std::optional(period) : std::nullopt;
  }
};

constexpr std::array kTagSeries = {TagSeries{"calve-hourly-", "calve.history.hourly-tags", 24, kHourMs},
                                   TagSeries{"calve-daily-", "calve.history.daily-tags", 7, 24 * kHourMs}};

void PlanSeries(const TagSeries& series, const TableMetadata& table, int64_t now_ms, HistoryTags& tags) {
  const int64_t count =
      std::clamp<int64_t>(GetInteger(table.properties, series.property, series.usual_count), 0, kMostHistoryTags);
  const int64_t present = series.PeriodOf(now_ms);
  for (const auto& [name, ref] : table.refs) {
    const std::optional<int64_t> period = series.PeriodNamed(name);
    if (period && ref.is_tag) tags.is_outdated[name] = *period < present - count;
  }
  const std::vector<SnapshotLogEntry>& log = table.snapshot_log;
  for (size_t i = 0; i < log.size(); ++i) {
    const int64_t period = series.PeriodOf(log[i].timestamp_ms);
    const bool ends_period = i + 1 == log.size() || series.PeriodOf(log[i + 1].timestamp_ms) > period;
    if (!ends_period || period >= present || period < present - count) continue;
    const std::string name = series.NameOf(period);
    if (table.refs.contains(name) || table.FindSnapshot(log[i].snapshot_id) == nullptr) continue;
    // The age lets other engines drop the tag if Calve stops looking after the table.
    tags.missing[name] = {
        .snapshot_id = log[i].snapshot_id, .is_tag = true, .max_ref_age_ms = (count + 1) * series.period_ms};
  }
}

}  // namespace

HistoryTags PlanHistoryTags(const TableMetadata& table, int64_t now_ms) {
  HistoryTags tags;
  if (!IsUpkeepEnabled(table)) return tags;
  for (const TagSeries& series : kTagSeries) PlanSeries(series, table, now_ms, tags);
  return tags;
}

}  // namespace calve
