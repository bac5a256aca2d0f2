#include "data/zstd/stride_frame.h"

#include <gtest/gtest.h>
#include <zstd.h>

#include <bit>
#include <functional>
#include <random>

#include "data/parquet/page_compressor.h"

namespace calve {
namespace {

std::string Decompressed(std::string_view frame) {
  std::string bytes(ZSTD_getFrameContentSize(frame.data(), frame.size()), '\0');
  const size_t size = ZSTD_decompress(bytes.data(), bytes.size(), frame.data(), frame.size());
  return size == bytes.size() ? bytes : ZSTD_getErrorName(size);
}

std::string PageOfLongs(const std::function<uint64_t()>& next) {
  std::string page;
  for (int row = 0; row < 20'000; ++row) page.append_range(std::bit_cast<std::array<char, 8>>(next()));
  return page;
}

class StrideFrame : public testing::Test {
 protected:
  // One symbol, a few, all of ASCII, all bytes, or so skewed that a plain Huffman code would be too long.
  char RandomByte(uint64_t alphabet) {
    constexpr std::array<uint64_t, 5> kSizes = {1, 2, 17, 128, 256};
    return static_cast<char>(alphabet < kSizes.size() ? random() % kSizes[alphabet] : std::countr_zero(random()));
  }

  // Each ends as the one before it does, but for a break now and then.
  std::string RandomRecords(size_t width) {
    const size_t repeated = 3 + (random() % (width - 3));
    const uint64_t alphabet = random() % 6;
    const uint64_t records_between_breaks = uint64_t{8} << (random() % 16);
    std::string record(width, 'a');
    std::string records;
    for (size_t count = 1100 + (random() % (150'000 / width)); count > 0; --count) {
      for (size_t at = 0; at < width - repeated; ++at) record[at] = RandomByte(alphabet);
      if (random() % records_between_breaks == 0) record[random() % width] = static_cast<char>(random());
      records += record;
    }
    return records;
  }

  std::mt19937_64 random{1};  // NOLINT(*-random-generator-seed): a failure must replay
};

TEST_F(StrideFrame, ZstdReadsBackEveryWidth) {
  int frames = 0;
  for (size_t round = 0; round < 250; ++round) {
    const size_t width = 4 + (round < 125 ? round : round % 5);
    const std::string head(random() % 2 == 0 ? random() % 9 : random() % 200'000, 'h');
    const std::string text = head + RandomRecords(width) + std::string(random() % 20, 't');
    const std::vector<char> bytes(text.begin(), text.end());  // With nothing readable after it.
    const size_t mistake = random() % 8 == 0 ? random() % width : 0;
    std::string scratch;
    const std::string_view frame =
        CompressStrides({bytes.data(), bytes.size()}, {.first = head.size() + mistake, .width = width}, scratch);
    if (frame.empty()) continue;
    ++frames;
    ASSERT_TRUE(Decompressed(frame) == text) << "round " << round;
    ASSERT_LT(frame.size(), text.size()) << "round " << round;
  }
  EXPECT_GT(frames, 200);
}

TEST_F(StrideFrame, TurnsDownWhatItCannotShrink) {
  const std::string counter = PageOfLongs([next = 0]() mutable { return ++next; });
  std::string scratch;
  EXPECT_LT(CompressStrides(counter, {.width = 8}, scratch).size(), 23'000);
  EXPECT_EQ(CompressStrides(PageOfLongs(std::ref(random)), {.width = 8}, scratch), "");
  EXPECT_EQ(CompressStrides(counter.substr(0, 800), {.width = 8}, scratch), "");
  EXPECT_EQ(CompressStrides(counter, {.first = counter.size() + 4, .width = 8}, scratch), "");
  for (const size_t width : {0, 3, 136}) EXPECT_EQ(CompressStrides(counter, {.width = width}, scratch), "");
}

TEST_F(StrideFrame, IsChosenOnlyWhileItIsAboutAsSmall) {
  const auto key = [&] { return random() % 1'000'000; };
  const auto few_keys = [&] { return (random() % 4) * 250'001; };
  const auto wide_key = [&] { return random() >> 24; };
  const auto is_strided = [&](CompressionHistory& history, const std::function<uint64_t()>& next) {
    const std::string page = PageOfLongs(next);
    const auto frame = PageCompressor(arrow::Compression::ZSTD, 1).Compress(page, history, {.width = 8});
    EXPECT_TRUE(Decompressed(std::string_view(*frame)) == page);
    std::string scratch;
    return std::string_view(*frame) == CompressStrides(page, {.width = 8}, scratch);
  };
  CompressionHistory keys;
  CompressionHistory repeats;
  for (int page = 0; page < 4; ++page) {
    EXPECT_EQ(is_strided(keys, key), page >= 2);
    EXPECT_FALSE(is_strided(repeats, few_keys));
  }
  EXPECT_FALSE(is_strided(keys, wide_key));
  EXPECT_FALSE(is_strided(keys, [] { return 7; }));
  EXPECT_TRUE(is_strided(keys, key));
}

}  // namespace
}  // namespace calve
