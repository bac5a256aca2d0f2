#include <limits>

#include "avro/container.h"
#include "avro/refusal.h"
#include "base/limits.h"

namespace calve::avro {
namespace {

using namespace std::string_literals;

constexpr std::array kAllCodecs = {Codec::kNull, Codec::kDeflate, Codec::kSnappy, Codec::kZstandard};
constexpr SyncMarker kTestMarker = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16};

std::string FileOfStrings(Codec codec, int count) {
  ContainerWriter writer(R"("string")", codec, {{"note", "kept"}}, kTestMarker);
  std::string file;
  for (int i = 0; i < count; ++i) {
    writer.encoder().Bytes(std::string(1000, 'x') + std::to_string(i));
    writer.EndRecord();
    file += writer.TakeFinishedBlocks();
  }
  return file + writer.Finish();
}

int CountStrings(ContainerReader& reader) {
  int count = 0;
  reader.ForEachRecord([&count](Decoder& in) { EXPECT_EQ(in.Bytes().substr(1000), std::to_string(count++)); });
  return count;
}

int CountStrings(std::string_view file) {
  ContainerReader reader(file);
  return CountStrings(reader);
}

size_t LeftAfterSkipping(std::string_view schema, const std::string& bytes) {
  Decoder in(bytes);
  in.Skip(Schema(schema).root());
  return in.remaining();
}

TEST(AvroBinary, NumbersHaveTheSpecifiedBytes) {
  const std::vector<std::pair<int64_t, std::string>> cases = {
      {0, "00"},
      {-1, "01"},
      {1, "02"},
      {-64, "7f"},
      {64, "8001"},
      {std::numeric_limits<int64_t>::max(), "feffffffffffffffff01"},
      {std::numeric_limits<int64_t>::min(), "ffffffffffffffffff01"}};
  for (const auto& [number, hex] : cases) {
    Encoder out;
    out.Long(number);
    EXPECT_EQ(ToHex(out.bytes()), hex);
    EXPECT_EQ(Decoder(out.bytes()).Long(), number);
  }
}

TEST(AvroBinary, RefusesValuesThatCannotBe) {
  ExpectError([] { Decoder("\x80").Long(); }, "ends in the middle");
  ExpectError([] { Decoder(std::string(11, '\x80')).Long(); }, "longer than ten bytes");
  ExpectError([] { Decoder("\x80\x80\x80\x80\x10").Int(); }, "32 bits");
  ExpectError([] { Decoder("\x01x").Bytes(); }, "ends in the middle");
  ExpectError([] { Decoder("\x04").Index(2); }, "no such choice");
}

TEST(AvroBinary, ReadsAndSkipsBlocksThatStateTheirSize) {
  const std::string bytes = "\x03\x04\x02\x04\x02\x06\x00!"s;  // [1, 2] with its size, then [3].
  Decoder in(bytes);
  std::vector<int64_t> items;
  in.ForEachItem([&] { items.push_back(in.Long()); });
  EXPECT_THAT(items, testing::ElementsAre(1, 2, 3));
  EXPECT_EQ(LeftAfterSkipping(R"({"type":"array","items":"long"})", bytes), 1);
}

TEST(AvroBinary, SkipsExactlyAnArrayOfNumbers) {
  for (int count = 0; count < 40; ++count) {
    Encoder out;
    out.BeginItems(count);
    for (int i = 0; i < count; ++i) out.Long(int64_t{1} << (i * i % 23));
    out.EndItems();
    EXPECT_EQ(LeftAfterSkipping(R"({"type":"array","items":"long"})", out.bytes() + "0123456789"), 10);
  }
}

TEST(AvroBinary, SkippingIsBoundedWhateverTheSchema) {
  Encoder endless;
  endless.Long(std::numeric_limits<int64_t>::max());
  endless.EndItems();
  EXPECT_EQ(LeftAfterSkipping(R"({"type":"array","items":"null"})", endless.bytes()), 0);
  ExpectError([] { LeftAfterSkipping(R"({"type":"record","name":"a","fields":[{"name":"a","type":"a"}]})", ""); },
              "--max-nesting");
}

TEST(AvroSchema, ResolvesNamesAndKeepsAttributes) {
  const Schema schema(R"({"type":"record","name":"top","namespace":"n","fields":[
      {"name":"a","field-id":7,"type":{"type":"fixed","name":"f","size":3,"logicalType":"decimal"}},
      {"name":"b","type":"n.f"},
      {"name":"c","type":["null","top"]}]})");
  const std::vector<RecordField>& fields = schema.root().fields;
  EXPECT_EQ(fields[0].attributes.FindInt("field-id"), 7);
  EXPECT_EQ(fields[0].type->attributes.FindString("logicalType"), "decimal");
  EXPECT_EQ(fields[1].type, fields[0].type);
  EXPECT_EQ(fields[2].type->branches[1], &schema.root());
  ExpectError([] { Schema(R"({"type":"array","items":"g"})"); }, "items: the type 'g' is not defined");
  ExpectError([] { Schema(std::string(5000, '[') + std::string(5000, ']')); }, "--max-nesting");
}

TEST(AvroContainer, ReadsBackEachCodecWholeOrInPieces) {
  for (const Codec codec : kAllCodecs) {
    const std::string file = FileOfStrings(codec, 600);
    EXPECT_EQ(CountStrings(file), 600);

    std::string_view rest = file;
    ContainerReader reader([&rest](std::span<char> out) {
      const size_t size = rest.copy(out.data(), std::min<size_t>(out.size(), 997));
      rest.remove_prefix(size);
      return size;
    });
    EXPECT_EQ(reader.metadata().at("note"), "kept");
    EXPECT_EQ(CountStrings(reader), 600);
  }
}

TEST(AvroContainer, RefusesDamage) {
  const std::string file = FileOfStrings(Codec::kSnappy, 2);
  const auto with_byte_changed = [&file](size_t from_end) {
    std::string damaged = file;
    ++damaged[file.size() - from_end];
    return damaged;
  };
  ExpectError([] { CountStrings("PAR1"); }, "not an Avro file");
  ExpectError([&] { CountStrings(file.substr(0, file.size() - 1)); }, "cut short");
  ExpectError([&] { CountStrings(with_byte_changed(1)); }, "sync marker");
  ExpectError([&] { CountStrings(with_byte_changed(17)); }, "snappy data is damaged");
}

TEST(AvroContainer, BoundsWhatABlockExpandsTo) {
  const int64_t usual = std::exchange(ProcessLimits().block_bytes, 50'000);
  for (const Codec codec : kAllCodecs) {
    ExpectError([codec] { CountStrings(FileOfStrings(codec, 100)); }, "--max-block-size");
  }
  ExpectError([] { Gunzip(Gzip(std::string(50'001, ' '))); }, "--max-block-size");
  ProcessLimits().block_bytes = usual;
  EXPECT_EQ(Gunzip(Gzip(std::string(3'000'000, ' '))).size(), 3'000'000);
}

}  // namespace
}  // namespace calve::avro
