#include "base/iso8601.h"

#include <gtest/gtest.h>

#include <chrono>
#include <random>

#include "base/usual_timestamp.h"

namespace calve {
namespace {

constexpr int64_t kYear1Micros = -62'135'596'800 * kMicrosPerSecond;
constexpr int64_t kYear10000Micros = 253'402'300'800 * kMicrosPerSecond;

TEST(Iso8601, DaysAgreeWithTheStandardCalendar) {
  for (int64_t days = -800'000; days < 800'000; days += 37) {
    const std::chrono::year_month_day expected{std::chrono::sys_days(std::chrono::days(days))};
    const CivilDate date = CivilFromDays(days);
    ASSERT_EQ(std::chrono::year(date.year) / date.month / date.day, expected);
    ASSERT_EQ(DaysFromCivil(date), days);
  }
}

TEST(Iso8601, TheQuickWayAgreesWithTheGeneralOne) {
  std::mt19937_64 random(1);  // NOLINT(*-random-generator-seed): a failure must replay
  int taken = 0;
  for (int round = 0; round < 50'000; ++round) {
    std::string text =
        FormatTimestampMicros(kYear1Micros + static_cast<int64_t>(random() % (kYear10000Micros - kYear1Micros)));
    text.resize(text.size() - (random() % 9));
    if (random() % 2 == 0) text += 'Z';
    if (random() % 2 == 0)
      text[random() % text.size()] = static_cast<char>(random() % 2 == 0 ? '0' + (random() % 10) : random());
    const bool zoned = random() % 2 == 0;
    int64_t micros = 0;
    if (!ParseUsualTimestamp(text, zoned, micros)) continue;
    ++taken;
    const DateTime general = ParseDateTime(text).value_or(DateTime());
    ASSERT_TRUE(general.has_time && general.zoned == zoned && general.Micros() == micros) << text;
  }
  EXPECT_GT(taken, 10'000);
}

}  // namespace
}  // namespace calve
