#include <libdeflate.h>

#include <bit>

#include "base/error.h"
#include "data/variant.h"
#include "fuzz/targets.h"
#include "spec/position_set.h"
#include "spec/puffin.h"
#include "spec/sample_table.h"
#include "spec/sketch/theta.h"

namespace calve {
namespace {

using Seeds = std::vector<std::string>;

void FuzzAvro(std::string_view input) {
  avro::ContainerReader file(input);
  file.ForEachRecord([&](avro::Decoder& in) { in.Skip(file.schema().root()); });
}

Seeds AvroSeeds() {
  constexpr std::string_view kSchema = R"({"type":"record","name":"r","fields":[{"name":"a","type":["null","r"]},
      {"name":"b","type":{"type":"array","items":{"type":"map","values":"null"}}},{"name":"c","type":"string"},
      {"name":"d","type":{"type":"enum","name":"e","symbols":["x"]}},
      {"name":"f","type":{"type":"fixed","name":"g","size":2}}]})";
  Seeds seeds;
  for (const auto codec : {avro::Codec::kNull, avro::Codec::kDeflate, avro::Codec::kSnappy, avro::Codec::kZstandard}) {
    avro::ContainerWriter file(kSchema, codec, {}, {});
    for (const int64_t number : {0, 1, 1, 0, 0, 0}) file.encoder().Long(number);  // a; b is [{"": null}].
    file.encoder().Bytes("text");
    file.encoder().Long(0);
    file.encoder().Fixed("ab");
    file.EndRecord();
    seeds.push_back(file.Finish());
  }
  return seeds;
}

const TableMetadata& FuzzedTable() {
  static const TableMetadata kTable =
      SampleTable(3, "id INT, ts TIMESTAMP, name STRING, price DECIMAL(9, 2), at UUID", "id, day(ts), name, price, at");
  return kTable;
}

ManifestWriter::Result FuzzedManifest() {
  const DataFile file = SampleFile({int64_t{1}, Value(), "x", Int128{-5}, std::string(16, 'u')});
  return CommittedManifest(FuzzedTable(), {{.file = file},
                                           {.status = EntryStatus::kExisting,
                                            .snapshot_id = 3,
                                            .sequence_number = 2,
                                            .file_sequence_number = 2,
                                            .file = file}});
}

void FuzzManifest(std::string_view input) {
  static const ManifestFile kManifest = FuzzedManifest().file;
  const auto ignore = [](ManifestEntry&) {};
  ReadManifest(input, kManifest, FuzzedTable(), ignore, {.metric_fields = std::vector{2}});
  ReadManifest(input, kManifest, FuzzedTable(), ignore);
  DescribeInlineManifest(input, "manifest", 1);
}

Seeds ManifestSeeds() { return {FuzzedManifest().bytes, Uncompressed(FuzzedManifest().bytes)}; }

Seeds ManifestListSeeds() {
  const std::vector manifests(2, FuzzedManifest().file);
  return {WriteManifestList(2, {}, manifests), Uncompressed(WriteManifestList(3, {}, manifests))};
}

void FuzzSketch(std::string_view input) {
  const ThetaSketch sketch = ParseThetaSketch(input, "sketch");
  Assert(sketch.Estimate() >= std::ssize(sketch.hashes), "a sketch counts at least its own hashes");
  Assert(ParseThetaSketch(SerializeThetaSketch(sketch), "copy") == sketch, "a sketch reads back");
}

Seeds SketchSeeds() {
  return {SerializeThetaSketch({}), SerializeThetaSketch({.hashes = {7}}), SerializeThetaSketch({.hashes = {7, 9}}),
          SerializeThetaSketch({.theta = 100, .hashes = {7, 9}})};
}

std::string SampleVector() {
  PositionSet positions;
  for (int64_t row = 0; row < 300; ++row) positions.Add(row);
  positions.Add(std::vector<int64_t>{70'000, 70'002, int64_t{1} << 33});
  return positions.ToBlob();
}

// The input is the magic and the bitmap. It gets the right length and checksum, which no fuzzer would guess.
void FuzzDeletionVector(std::string_view input) {
  const auto big_endian = [](uint32_t word) {
    word = std::byteswap(word);
    return std::string(reinterpret_cast<const char*>(&word), sizeof word);
  };
  const PositionSet positions = PositionSet::FromBlob(
      big_endian(input.size()) + std::string(input) + big_endian(libdeflate_crc32(0, input.data(), input.size())),
      "dv");
  positions.Between(100, 100'000);
  Assert(PositionSet::FromBlob(positions.ToBlob(), "copy").size() == positions.size(), "a vector reads back");
}

Seeds DeletionVectorSeeds() { return {SampleVector().substr(4, SampleVector().size() - 8)}; }

void FuzzPuffin(std::string_view input) {
  const ReadRange read = [input](int64_t offset, int64_t length) { return std::string(input.substr(offset, length)); };
  for (const PuffinBlob& blob : ReadPuffinFooter(read, std::ssize(input), "puffin")) {
    const std::string bytes = ReadPuffinBlob(read, blob, "puffin");
    if (blob.about.type == kThetaBlobType) FuzzSketch(bytes);
    if (blob.about.type == "deletion-vector-v1") PositionSet::FromBlob(bytes, "puffin");
  }
}

Seeds PuffinSeeds() {
  PuffinWriter file;
  file.Add({.type = "deletion-vector-v1", .properties = {{"cardinality", "303"}}}, SampleVector(), false);
  file.Add({.type = std::string(kThetaBlobType), .fields = {1}}, SketchSeeds().back(), true);
  return {file.Finish().bytes};
}

// The first byte is the length of the metadata, which the value follows.
void FuzzVariant(std::string_view input) {
  const size_t split = input.empty() ? 0 : std::min<size_t>(1 + static_cast<uint8_t>(input[0]), input.size());
  std::string json;
  AppendVariantAsJson(input.substr(0, split).substr(std::min<size_t>(split, 1)), input.substr(split), json);
}

Seeds VariantSeeds() {
  Seeds seeds;
  for (const char* json : {"1", "-12.50", R"({"a":[null,true,70000,1e300,{"b":"text"}],"c":123456789012345678901})"}) {
    const VariantBytes variant = VariantFromJson(json);
    seeds.push_back(static_cast<char>(variant.metadata.size()) + variant.metadata + variant.value);
  }
  return seeds;
}

}  // namespace

std::vector<FuzzTarget> BinaryFuzzTargets() {
  return {{"avro", FuzzAvro, AvroSeeds},
          {"manifest", FuzzManifest, ManifestSeeds},
          {"manifest_list", [](std::string_view input) { ReadManifestList(input, "list"); }, ManifestListSeeds},
          {"puffin", FuzzPuffin, PuffinSeeds},
          {"deletion_vector", FuzzDeletionVector, DeletionVectorSeeds},
          {"theta", FuzzSketch, SketchSeeds},
          {"variant", FuzzVariant, VariantSeeds}};
}

}  // namespace calve
