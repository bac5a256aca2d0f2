#include "spec/puffin.h"

#include <gmock/gmock.h>
#include <lz4frame.h>

#include "avro/refusal.h"
#include "spec/position_set.h"

namespace calve {
namespace {

ReadRange RangesOf(const std::string& bytes) {
  return [&bytes](int64_t offset, int64_t length) { return bytes.substr(offset, length); };
}

std::string Lz4Frame(std::string_view plain) {
  std::string frame(LZ4F_compressFrameBound(plain.size(), nullptr), '\0');
  frame.resize(LZ4F_compressFrame(frame.data(), frame.size(), plain.data(), plain.size(), nullptr));
  return frame;
}

TEST(PositionSet, KeepsPositionsBeyond32Bits) {
  constexpr int64_t kFar = int64_t{5} << 32;
  PositionSet positions;
  positions.Add(std::vector<int64_t>{kFar, 7, 0, 7, kFar + 1});
  const PositionSet read = PositionSet::FromBlob(positions.ToBlob(), "v");
  EXPECT_THAT(read.Between(0, INT64_MAX), testing::ElementsAre(0, 7, kFar, kFar + 1));
  EXPECT_THAT(read.Between(1, kFar + 1), testing::ElementsAre(7, kFar));
  EXPECT_TRUE(PositionSet::FromBlob(PositionSet().ToBlob(), "v").empty());
}

TEST(PositionSet, RefusesEveryCutAndChangedByte) {
  PositionSet positions;
  positions.Add(std::vector<int64_t>{1, 2, 3, 70'000});
  const std::string blob = positions.ToBlob();
  for (size_t at = 0; at < blob.size(); ++at) {
    std::string changed = blob;
    ++changed[at];
    ExpectError([&] { PositionSet::FromBlob(changed, "v.puffin"); }, "v.puffin: a deletion vector is damaged");
    ExpectError([&] { PositionSet::FromBlob(blob.substr(0, at), "v.puffin"); }, "v.puffin");
  }
}

TEST(Puffin, ReadsWhatItWritesAndRefusesItCut) {
  const std::string text(5000, 'x');
  PuffinWriter writer;
  writer.Add({.type = "plain", .snapshot_id = -1, .fields = {3, 1}, .properties = {{"k", "v"}}}, "abc", false);
  EXPECT_LT(writer.Add({.type = "packed"}, text, true).length, 100);
  const auto [bytes, footer_size] = writer.Finish();

  const std::vector<PuffinBlob> blobs = ReadPuffinFooter(RangesOf(bytes), std::ssize(bytes), "p");
  ASSERT_EQ(blobs.size(), 2);
  EXPECT_THAT(blobs[0].about.fields, testing::ElementsAre(3, 1));
  EXPECT_EQ(blobs[0].about.properties.at("k"), "v");
  EXPECT_EQ(ReadPuffinBlob(RangesOf(bytes), blobs[0], "p"), "abc");
  EXPECT_EQ(ReadPuffinBlob(RangesOf(bytes), blobs[1], "p"), text);
  EXPECT_EQ(blobs[1].offset + blobs[1].length + footer_size, std::ssize(bytes));
  for (int64_t size = 0; size < std::ssize(bytes); ++size) {
    ExpectError([&] { ReadPuffinFooter(RangesOf(bytes), size, "s.puffin"); }, "s.puffin: ");
  }
}

TEST(Puffin, ReadsLz4FootersAndBlobs) {
  const std::string text(50'000, 'y');
  const std::string blob = Lz4Frame(text);
  const std::string footer = Lz4Frame(Format(
      R"({{"blobs":[{{"type":"t","fields":[],"snapshot-id":1,"sequence-number":1,"offset":4,"length":{},"compression-codec":"lz4"}}]}})",
      blob.size()));
  const std::string bytes =
      "PFA1" + blob + "PFA1" + footer + static_cast<char>(footer.size()) + std::string("\0\0\0\1\0\0\0PFA1", 11);
  PuffinBlob found = ReadPuffinFooter(RangesOf(bytes), std::ssize(bytes), "p").at(0);
  EXPECT_EQ(ReadPuffinBlob(RangesOf(bytes), found, "p"), text);
  --found.length;
  ExpectError([&] { ReadPuffinBlob(RangesOf(bytes), found, "p"); }, "p: the lz4 data is damaged or cut short");
}

}  // namespace
}  // namespace calve
