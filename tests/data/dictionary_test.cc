#include "data/parquet/dictionary.h"

#include <gtest/gtest.h>

#include <array>
#include <bit>

namespace calve {
namespace {

// The multiples of a Fibonacci number all collide under the first multiplier.
TEST(Dictionary, NumbersStayTheSameWhateverTheStride) {
  for (const int64_t stride : {int64_t{1}, int64_t{832'040}, int64_t{1'134'903'170}, int64_t{1} << 40}) {
    Dictionary dictionary;
    for (int64_t step = 0; step < 100'000; ++step) {
      const int64_t number = step % 50'000;
      const auto bytes = std::bit_cast<std::array<char, 8>>(number * stride);
      ASSERT_EQ(dictionary.Intern({bytes.data(), bytes.size()}), number) << stride;
    }
  }
}

}  // namespace
}  // namespace calve
