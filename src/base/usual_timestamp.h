#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "base/iso8601.h"

namespace calve {

// A quick way to ParseDateTime(text)->Micros(), for YYYY-MM-DDThh:mm:ss with up to six fraction digits, and a Z if
// `zoned`. False for any other form, and for February 29th and the year 0, which the general parser takes.
inline bool ParseUsualTimestamp(std::string_view text, bool zoned, int64_t& micros) {
  constexpr size_t kWholeSeconds = 19;
  if (text.size() < kWholeSeconds + (zoned ? 1 : 0) || (zoned && text.back() != 'Z')) return false;
  text.remove_suffix(zoned ? 1 : 0);
  if (text[4] != '-' || text[7] != '-' || (text[10] != 'T' && text[10] != ' ') || text[13] != ':' || text[16] != ':') {
    return false;
  }
  uint32_t faults = 0;  // Gets a bit past the fourth from any byte that is no digit.
  const auto digit = [&](size_t at) {
    const uint32_t value = static_cast<uint8_t>(text[at]) ^ uint32_t { '0' };
    faults |= value + 6;
    return value;
  };
  const auto pair = [&](size_t at) { return (digit(at) * 10) + digit(at + 1); };
  const uint32_t year = (pair(0) * 100) + pair(2);
  const uint32_t month = pair(5) - 1;
  const uint32_t day = pair(8) - 1;
  const uint32_t hour = pair(11);
  const uint32_t minute = pair(14);
  const uint32_t second = pair(17);

  uint32_t fraction = 0;
  if (text.size() > kWholeSeconds) {
    static constexpr std::array<uint32_t, 6> kScale = {100'000, 10'000, 1'000, 100, 10, 1};
    const size_t digits = text.size() - kWholeSeconds - 1;
    if (text[kWholeSeconds] != '.' || digits == 0 || digits > kScale.size()) return false;
    for (size_t place = 0; place < digits; ++place) fraction += digit(kWholeSeconds + 1 + place) * kScale[place];
  }

  static constexpr std::array<uint32_t, 13> kDaysBefore = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
  if (faults > 15 || year == 0 || month > 11 || hour > 23 || minute > 59 || second > 59) return false;
  if (day >= kDaysBefore[month + 1] - kDaysBefore[month]) return false;
  constexpr int64_t kDaysFromYear0 = 719'527;  // To 1970, without that year's own leap day.
  const uint32_t leap_years_through = year - (month < 2 ? 1 : 0);
  const uint32_t days = (year * 365) + (leap_years_through / 4) - (leap_years_through / 100) +
                        (leap_years_through / 400) + kDaysBefore[month] + day;
  const uint32_t seconds = (hour * 3600) + (minute * 60) + second;
  micros = ((((days - kDaysFromYear0) * kSecondsPerDay) + seconds) * kMicrosPerSecond) + fraction;
  return true;
}

}  // namespace calve
