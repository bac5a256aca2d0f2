#include "stream/cdc/time_counts.h"

#include <array>

#include "base/iso8601.h"
#include "base/text.h"

namespace calve {

std::optional<int64_t> EvidentTimestampUnit(int64_t count) {
  constexpr int64_t k1980 = 315'532'800;
  constexpr int64_t k2262 = 9'214'646'400;
  if (count == 0 || count == kInfiniteFuture || count == kInfinitePast) return 1000;
  for (const int64_t unit : std::to_array<int64_t>({1'000'000, 1000, 1})) {
    const int64_t seconds = count / (kNanosPerSecond / unit);
    if (seconds >= k1980 && seconds < k2262) return unit;
  }
  return std::nullopt;
}

std::optional<int64_t> EvidentTimeUnit(int64_t count) {
  if (count > kSecondsPerDay * kMicrosPerSecond) return std::nullopt;  // Nanoseconds, or one of MySQL's long times.
  return count == 0 || count > kSecondsPerDay * 1000 ? std::optional<int64_t>(1000) : std::nullopt;
}

std::optional<std::string> TimestampText(int64_t count, int64_t unit_nanos) {
  if (count == kInfiniteFuture || count == kInfinitePast) return FormatTimestampMicros(count);
  if (unit_nanos == 1) return FormatTimestampNanos(count);
  int64_t micros = 0;
  if (__builtin_mul_overflow(count, unit_nanos / 1000, &micros)) return std::nullopt;
  return FormatTimestampMicros(micros);
}

std::optional<std::string> TimeText(int64_t count, int64_t unit_nanos) {
  int64_t nanos = 0;
  if (__builtin_mul_overflow(count, count < 0 ? -unit_nanos : unit_nanos, &nanos)) return std::nullopt;
  const int64_t seconds = nanos / kNanosPerSecond;
  std::string text = Format("{}{:02}:{:02}:{:02}.{:09}", count < 0 ? "-" : "", seconds / 3600, seconds / 60 % 60,
                            seconds % 60, nanos % kNanosPerSecond);
  if (text.ends_with("000")) text.resize(text.size() - 3);
  return text;
}

}  // namespace calve
