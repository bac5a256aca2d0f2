// Quick ways to what ParseDateTime gives, for the forms that records mostly hold. Each is false for any other form, and
// for February 29th and the year 0, which the general parser takes.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "base/iso8601.h"

namespace calve {

// Reads digits with no branch, and says afterwards whether they all were.
class DigitReader {
 public:
  explicit DigitReader(std::string_view text) : text_(text) {}

  uint32_t One(size_t at) {
    const uint32_t value = static_cast<uint8_t>(text_[at]) ^ uint32_t { '0' };
    faults_ |= value + 6;
    return value;
  }
  uint32_t Two(size_t at) { return (One(at) * 10) + One(at + 1); }
  bool failed() const { return faults_ > 15; }

 private:
  std::string_view text_;
  uint32_t faults_ = 0;  // Gets a bit past the fourth from any byte that is no digit.
};

// YYYY-MM-DD.
inline bool ParseUsualDate(std::string_view text, int32_t& days) {
  if (text.size() != 10 || text[4] != '-' || text[7] != '-') return false;
  DigitReader digits(text);
  const uint32_t year = (digits.Two(0) * 100) + digits.Two(2);
  const uint32_t month = digits.Two(5) - 1;
  const uint32_t day = digits.Two(8) - 1;
  static constexpr std::array<uint32_t, 13> kDaysBefore = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
  if (digits.failed() || year == 0 || month > 11 || day >= kDaysBefore[month + 1] - kDaysBefore[month]) return false;
  constexpr int32_t kDaysFromYear0 = 719'527;  // To 1970, without that year's own leap day.
  const uint32_t leap_years_through = year - (month < 2 ? 1 : 0);
  const uint32_t leap_days = (leap_years_through / 4) - (leap_years_through / 100) + (leap_years_through / 400);
  days = static_cast<int32_t>((year * 365) + leap_days + kDaysBefore[month] + day) - kDaysFromYear0;
  return true;
}

// YYYY-MM-DDThh:mm:ss with up to six fraction digits, and a Z if `zoned`.
inline bool ParseUsualTimestamp(std::string_view text, bool zoned, int64_t& micros) {
  constexpr size_t kWholeSeconds = 19;
  if (text.size() < kWholeSeconds + (zoned ? 1 : 0) || (zoned && text.back() != 'Z')) return false;
  text.remove_suffix(zoned ? 1 : 0);
  if ((text[10] != 'T' && text[10] != ' ') || text[13] != ':' || text[16] != ':') return false;
  int32_t days = 0;
  if (!ParseUsualDate({text.data(), 10}, days)) return false;
  DigitReader digits(text);
  const uint32_t hour = digits.Two(11);
  const uint32_t minute = digits.Two(14);
  const uint32_t second = digits.Two(17);

  uint32_t fraction = 0;
  if (text.size() > kWholeSeconds) {
    static constexpr std::array<uint32_t, 6> kScale = {100'000, 10'000, 1'000, 100, 10, 1};
    const size_t count = text.size() - kWholeSeconds - 1;
    if (text[kWholeSeconds] != '.' || count == 0 || count > kScale.size()) return false;
    for (size_t place = 0; place < count; ++place) fraction += digits.One(kWholeSeconds + 1 + place) * kScale[place];
  }
  if (digits.failed() || hour > 23 || minute > 59 || second > 59) return false;
  const uint32_t seconds = (hour * 3600) + (minute * 60) + second;
  micros = (((int64_t{days} * kSecondsPerDay) + seconds) * kMicrosPerSecond) + fraction;
  return true;
}

}  // namespace calve
