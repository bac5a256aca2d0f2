#include "base/iso8601.h"

#include <array>

#include "base/text.h"

namespace calve {
namespace {

constexpr int64_t kDaysPerEra = 146'097;       // 400 years
constexpr int64_t kEpochFromMarch0 = 719'468;  // Days from 0000-03-01 to 1970-01-01

// Reads from the front of a text. A failed read clears `ok`, so that callers check once at the end.
struct IsoCursor {
  const char* at;
  const char* end;
  bool ok = true;

  bool Take(char c) {
    if (at == end || *at != c) return false;
    ++at;
    return true;
  }
  void Expect(char c) { ok &= Take(c); }
  bool AtDigit() const { return at != end && static_cast<unsigned>(*at - '0') <= 9; }

  int32_t TwoDigits(int32_t most) {
    if (end - at < 2) {
      ok = false;
      return 0;
    }
    const auto tens = static_cast<uint8_t>(at[0] - '0');
    const auto ones = static_cast<uint8_t>(at[1] - '0');
    const int32_t value = (tens * 10) + ones;
    ok &= tens <= 9 && ones <= 9 && value <= most;
    at += 2;
    return value;
  }

  int32_t Year() {
    const bool negative = Take('-');
    const bool extended = negative || Take('+');
    int32_t year = TwoDigits(99) * 100;
    year += TwoDigits(99);
    for (int extra = 0; extended && extra < 3 && AtDigit(); ++extra) year = (year * 10) + (*at++ - '0');
    return negative ? -year : year;
  }

  int32_t FractionAsNanos() {
    static constexpr std::array<int32_t, 10> kScale = {1'000'000'000, 100'000'000, 10'000'000, 1'000'000, 100'000,
                                                       10'000,        1'000,       100,        10,        1};
    int32_t value = 0;
    size_t digits = 0;
    for (; digits < 9 && AtDigit(); ++digits) value = (value * 10) + (*at++ - '0');
    ok &= digits > 0;
    while (Take('0')) {
    }
    return value * kScale[digits];
  }

  void AddTimeOfDay(DateTime& out) {
    out.seconds += int64_t{TwoDigits(23)} * 3600;
    Expect(':');
    out.seconds += int64_t{TwoDigits(59)} * 60;
    if (!Take(':')) return;
    out.seconds += TwoDigits(59);
    if (Take('.')) out.nanos = FractionAsNanos();
  }

  int32_t ZoneOffsetSeconds() {
    if (Take('Z') || Take('z')) return 0;
    const bool behind = Take('-');
    if (!behind) Expect('+');
    int32_t seconds = TwoDigits(23) * 3600;
    if (Take(':') || at != end) seconds += TwoDigits(59) * 60;
    return behind ? -seconds : seconds;
  }
};

int32_t DaysInMonth(int32_t year, int32_t month) {
  if (month != 2) return 30 + ((month + (month >> 3)) & 1);
  return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0) ? 29 : 28;
}

std::optional<int64_t> InUnits(int64_t seconds, int64_t per_second, int64_t fraction) {
  const __int128_t total = (static_cast<__int128_t>(seconds) * per_second) + fraction;
  if (total != static_cast<int64_t>(total)) return std::nullopt;
  return static_cast<int64_t>(total);
}

std::string FormatClock(int64_t units, int64_t per_second, int digits) {
  const int64_t seconds = units / per_second;
  return Format("{:02}:{:02}:{:02}.{:0{}}", seconds / 3600, seconds / 60 % 60, seconds % 60, units % per_second,
                digits);
}

std::string FormatInstant(int64_t units, int64_t per_second, int digits) {
  const int64_t per_day = per_second * kSecondsPerDay;
  const int64_t of_day = ((units % per_day) + per_day) % per_day;
  return FormatDate(FloorDivide(units, per_day)) + "T" + FormatClock(of_day, per_second, digits);
}

}  // namespace

// Years are counted from March, which puts the leap day last. std::chrono::year would stop at 32767.
CivilDate CivilFromDays(int64_t days) {
  const int64_t era = FloorDivide(days + kEpochFromMarch0, kDaysPerEra);
  int64_t rest = days + kEpochFromMarch0 - (era * kDaysPerEra);
  const int64_t century = ((4 * rest) + 3) / kDaysPerEra;
  rest -= century * kDaysPerEra / 4;
  const int64_t year = ((4 * rest) + 3) / 1461;
  rest -= year * 1461 / 4;
  const int64_t month = ((5 * rest) + 2) / 153;
  return {.year = static_cast<int32_t>((era * 400) + (century * 100) + year + (month >= 10 ? 1 : 0)),
          .month = static_cast<int32_t>(((month + 2) % 12) + 1),
          .day = static_cast<int32_t>(rest - (((153 * month) + 2) / 5) + 1)};
}

int64_t DaysFromCivil(CivilDate date) {
  const int64_t year = date.year - (date.month <= 2 ? 1 : 0);
  const int64_t month = (date.month + 9) % 12;
  const int64_t leap_days = FloorDivide(year, 4) - FloorDivide(year, 100) + FloorDivide(year, 400);
  return (year * 365) + leap_days + (((153 * month) + 2) / 5) + date.day - 1 - kEpochFromMarch0;
}

std::optional<int64_t> DateTime::Micros() const {
  if (nanos % 1000 != 0) return std::nullopt;
  return InUnits(seconds, kMicrosPerSecond, nanos / 1000);
}

std::optional<int64_t> DateTime::Nanos() const { return InUnits(seconds, kNanosPerSecond, nanos); }

std::optional<DateTime> ParseDateTime(std::string_view text) {
  IsoCursor cursor{.at = text.begin(), .end = text.end()};
  CivilDate date{.year = cursor.Year()};
  cursor.Expect('-');
  date.month = cursor.TwoDigits(12);
  cursor.Expect('-');
  date.day = cursor.TwoDigits(31);
  if (!cursor.ok || date.month == 0 || date.day == 0 || date.day > DaysInMonth(date.year, date.month)) {
    return std::nullopt;
  }
  DateTime out{.seconds = DaysFromCivil(date) * kSecondsPerDay};
  out.has_time = cursor.Take('T') || cursor.Take(' ') || cursor.Take('t');
  if (out.has_time) {
    cursor.AddTimeOfDay(out);
    out.zoned = cursor.at != cursor.end;
    if (out.zoned) out.seconds -= cursor.ZoneOffsetSeconds();
  }
  if (!cursor.ok || cursor.at != cursor.end) return std::nullopt;
  return out;
}

std::optional<int64_t> ParseTimeOfDay(std::string_view text) {
  IsoCursor cursor{.at = text.begin(), .end = text.end()};
  DateTime time;
  cursor.AddTimeOfDay(time);
  if (!cursor.ok || cursor.at != cursor.end) return std::nullopt;
  return time.Micros();
}

std::string FormatDate(int64_t days) {
  const CivilDate date = CivilFromDays(days);
  if (date.year < 0 || date.year > 9999) return Format("{:+05}-{:02}-{:02}", date.year, date.month, date.day);
  return Format("{:04}-{:02}-{:02}", date.year, date.month, date.day);
}

std::string FormatTimeOfDay(int64_t micros) { return FormatClock(micros, kMicrosPerSecond, 6); }
std::string FormatTimestampMicros(int64_t micros) { return FormatInstant(micros, kMicrosPerSecond, 6); }
std::string FormatTimestampNanos(int64_t nanos) { return FormatInstant(nanos, kNanosPerSecond, 9); }

}  // namespace calve
