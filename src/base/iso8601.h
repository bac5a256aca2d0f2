#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace calve {

inline constexpr int64_t kMicrosPerSecond = 1'000'000;
inline constexpr int64_t kNanosPerSecond = 1'000'000'000;
inline constexpr int64_t kSecondsPerDay = 86'400;

// Division that rounds towards minus infinity. `divisor` is positive.
constexpr int64_t FloorDivide(int64_t value, int64_t divisor) {
  return (value / divisor) - (value % divisor < 0 ? 1 : 0);
}

struct CivilDate {
  int32_t year;
  int32_t month;  // 1 to 12
  int32_t day;    // 1 to 31
};

// In the proleptic Gregorian calendar, for any 32-bit count of days since 1970.
CivilDate CivilFromDays(int64_t days);
int64_t DaysFromCivil(CivilDate date);

struct DateTime {
  int64_t seconds = 0;  // Since 1970; in UTC if zoned.
  int32_t nanos = 0;
  bool has_time = false;
  bool zoned = false;

  // Nothing if the unit cannot hold the value exactly.
  std::optional<int64_t> Micros() const;
  std::optional<int64_t> Nanos() const;
};

// Reads YYYY-MM-DD, then optionally `T` or a space, hh:mm[:ss[.fraction]] and a zone (Z, ±hh, ±hhmm, ±hh:mm).
// A year outside 0000 to 9999 carries a sign.
std::optional<DateTime> ParseDateTime(std::string_view text);

// Reads hh:mm[:ss[.fraction]] as microseconds since midnight.
std::optional<int64_t> ParseTimeOfDay(std::string_view text);

// Times have six fraction digits, or nine for nanoseconds. No zone is written.
std::string FormatDate(int64_t days);
std::string FormatTimeOfDay(int64_t micros);
std::string FormatTimestampMicros(int64_t micros);
std::string FormatTimestampNanos(int64_t nanos);

}  // namespace calve
