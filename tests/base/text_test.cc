#include "base/text.h"

#include <gtest/gtest.h>

namespace calve {
namespace {

TEST(Text, PercentEscapesAreDecodedOnce) {
  EXPECT_EQ(DecodePercents("%2Fa%c3%A9%2541%3D"), "/aé%41=");
  EXPECT_EQ(DecodePercents("a+b%2B"), "a+b+");
  EXPECT_EQ(DecodePercents("a+b%2B", /*plus_is_space=*/true), "a b+");
}

TEST(Text, APercentSignThatStartsNoEscapeStandsForItself) {
  for (const std::string_view text : {"%", "100%", "%4", "%4g", "%-1", "% 1"}) EXPECT_EQ(DecodePercents(text), text);
  EXPECT_EQ(DecodePercents("%%41"), "%A");
}

}  // namespace
}  // namespace calve
