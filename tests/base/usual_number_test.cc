#include "base/usual_number.h"

#include <gtest/gtest.h>

#include <charconv>
#include <nlohmann/json.hpp>
#include <random>
#include <string>

namespace calve {
namespace {

TEST(UsualNumber, IsValidJsonAndTheNumberThatTheStandardLibraryReads) {
  std::mt19937_64 random(1);  // NOLINT(*-random-generator-seed): a failure must replay
  constexpr std::string_view kOthers = "....-+e/: \xF9\xFF";
  int integers = 0;
  int decimals = 0;
  for (int round = 0; round < 50'000; ++round) {
    std::string padded(48, '0');
    for (char& c : padded) {
      c = random() % 7 == 0 ? kOthers[random() % kOthers.size()] : static_cast<char>('0' + (random() % 10));
    }
    if (random() % 4 == 0) padded.front() = '-';
    const std::string_view text(padded.data(), random() % 18);
    if (int64_t quick = 0, general = 0; ParsePaddedInteger(text, quick)) {
      ++integers;
      ASSERT_EQ(std::from_chars(text.begin(), text.end(), general).ptr, text.end()) << text;
      ASSERT_TRUE(quick == general && nlohmann::json::accept(text)) << text;
    }
    if (double quick = 0, general = 0; ParsePaddedDecimal(text, quick)) {
      ++decimals;
      ASSERT_EQ(std::from_chars(text.begin(), text.end(), general).ptr, text.end()) << text;
      ASSERT_EQ(std::bit_cast<uint64_t>(quick), std::bit_cast<uint64_t>(general)) << text;
      ASSERT_TRUE(nlohmann::json::accept(text)) << text;
    }
  }
  EXPECT_GT(integers, 5'000);
  EXPECT_GT(decimals, 1'000);
}

}  // namespace
}  // namespace calve
