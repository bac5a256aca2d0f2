#include "data/parquet/dictionary.h"

#include <gtest/gtest.h>

#include <array>
#include <bit>
#include <string>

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

TEST(Dictionary, TellsApartValuesThatDifferInOneByteOrInSize) {
  Dictionary dictionary;
  for (const bool is_padded : {false, true}) {
    uint32_t number = 0;
    for (size_t size = 0; size <= 40; ++size) {
      for (size_t marked = 0; marked <= size; ++marked, ++number) {
        std::string bytes(size, '\0');
        bytes += is_padded ? "padding!" : "?";
        bytes[marked] = 'x';
        ASSERT_EQ(dictionary.Intern({bytes.data(), size}, is_padded), number) << size << " " << marked;
      }
    }
  }
}

}  // namespace
}  // namespace calve
