#include <limits>

#include "avro/container.h"
#include "avro/refusal.h"
#include "spec/sample_table.h"

namespace calve {
namespace {

ManifestEntry CarriedOver(EntryStatus status, SequenceNumber number) {
  return {.status = status,
          .snapshot_id = 3,
          .sequence_number = number,
          .file_sequence_number = number,
          .file = SampleFile()};
}

TEST(Manifests, ReadBackInEachVersionAndCodec) {
  for (const auto& [version, codec] : {std::pair(1, "gzip"), {2, "snappy"}, {2, "uncompressed"}, {3, "zstd"}}) {
    TableMetadata table = SampleTable(version);
    table.properties["write.manifest.compression-codec"] = codec;
    const DataFile bare{.location = "/t/b.orc", .format = FileFormat::kOrc, .partition = Partition(2)};
    ManifestWriter::Result manifest = CommittedManifest(table, {{.file = SampleFile()}, {.file = bare}});
    const std::string list = WriteManifestList(version, {}, {&manifest.file, 1});
    manifest.file = ReadManifestList(list, "list.avro").at(0);
    EXPECT_EQ(WriteManifestList(version, {}, {&manifest.file, 1}), list);
    EXPECT_EQ(manifest.file.length, manifest.bytes.size());
    EXPECT_EQ(manifest.file.added_rows, 10);

    const std::vector<ManifestEntry> entries = EntriesOf(manifest, table);
    ASSERT_EQ(entries.size(), 2);
    for (size_t i = 0; const DataFile& written : {SampleFile(), bare}) {
      const ManifestEntry& entry = entries[i++];
      const auto parts = [](const DataFile& file) {
        return std::tie(file.location, file.format, file.partition, file.file_size, file.metrics, file.split_offsets);
      };
      EXPECT_TRUE(parts(entry.file) == parts(written)) << written.location;
      EXPECT_EQ(entry.snapshot_id, 7);
      EXPECT_EQ(entry.sequence_number, version == 1 ? 0 : 5);
    }
  }
}

TEST(Manifests, InheritOnlyWhatIsAbsent) {
  const TableMetadata table = SampleTable(3);
  ManifestEntry numbered = CarriedOver(EntryStatus::kExisting, 4);
  numbered.file.first_row_id = 40;
  const auto manifest = CommittedManifest(table, {CarriedOver(EntryStatus::kExisting, 2),
                                                  CarriedOver(EntryStatus::kDeleted, 1),
                                                  numbered,
                                                  {.file = SampleFile()}});
  EXPECT_EQ(manifest.file.min_sequence_number, 2);
  std::vector<std::array<int64_t, 3>> numbers;
  for (const ManifestEntry& entry : EntriesOf(manifest, table)) {
    numbers.push_back({entry.snapshot_id.value(), entry.sequence_number.value(), entry.file.first_row_id.value_or(-1)});
  }
  EXPECT_EQ(numbers, (decltype(numbers){{3, 2, 100}, {7, 1, -1}, {3, 4, 40}, {7, 5, 110}}));
}

TEST(Manifests, DecodeOnlyTheWantedMetrics) {
  const TableMetadata table = SampleTable(2);
  const auto manifest = CommittedManifest(table, {{.file = SampleFile()}});
  const std::vector<ColumnMetrics> all = SampleFile().metrics;
  EXPECT_EQ(EntriesOf(manifest, table, {std::vector{2'147'483'546, 9, 2}})[0].file.metrics,
            (std::vector{all[1], all[2]}));
  const DataFile file = EntriesOf(manifest, table, {std::vector<FieldId>()})[0].file;
  EXPECT_TRUE(file.metrics.empty());
  EXPECT_EQ(file.split_offsets, SampleFile().split_offsets);
}

TEST(Manifests, HoldDeletesWhereTheVersionAllows) {
  DataFile vector = SampleFile();
  vector.content = FileContent::kPositionDeletes;
  vector.format = FileFormat::kPuffin;
  vector.referenced_data_file = "/t/d";
  vector.content_offset = 4;
  vector.content_size = 40;
  DataFile keys = SampleFile();
  keys.content = FileContent::kEqualityDeletes;
  keys.equality_ids = {1, 2};
  const auto write = [&](int version) {
    return CommittedManifest(SampleTable(version), {{.file = vector}, {.file = keys}}, ManifestContent::kDeletes);
  };
  const std::vector<ManifestEntry> entries = EntriesOf(write(3), SampleTable(3));
  EXPECT_EQ(entries[0].file.referenced_data_file, "/t/d");
  EXPECT_EQ(entries[0].file.content_size, 40);
  EXPECT_EQ(entries[1].file.equality_ids, keys.equality_ids);
  EXPECT_EQ(entries[1].file.content_size, std::nullopt);
  ExpectError([&] { write(2); }, "needs format version 3");
  ExpectError([&] { write(1); }, "needs format version 2");
  ExpectError([&] { CommittedManifest(SampleTable(2), {{.file = keys}}); }, "mixes data files and delete files");
}

TEST(Manifests, SummarisePartitionsOfEachType) {
  const TableMetadata table =
      SampleTable(2, "f FLOAT, `d.1` DECIMAL(9,2), d2 DECIMAL(9,2), b BOOLEAN, u UUID", "f, `d.1`, d2, b, u");
  Partition first = {std::numeric_limits<double>::quiet_NaN(), Int128{-1}, {}, true, {}};
  const Partition second = {1.5, Int128{128}, {}, false, {}};
  const auto write = [&] {
    return CommittedManifest(table, {{.file = SampleFile(first)}, {.file = SampleFile(second)}});
  };
  std::vector<std::string> ranges;
  for (const PartitionSummary& range : write().file.partitions.value()) {
    ranges.push_back(Format("{:d}{:d} {}..{}", range.contains_null, range.contains_nan.value(),
                            ToHex(range.lower.value_or("")), ToHex(range.upper.value_or(""))));
  }
  EXPECT_THAT(ranges, testing::ElementsAre("01 0000c03f..0000c03f", "00 ff..0080", "10 ..", "00 00..01", "10 .."));
  first.back() = std::string(16, 'u');
  EXPECT_FALSE(write().file.partitions);
  EXPECT_EQ(PartitionKey(EntriesOf(write(), table)[0].file.partition), PartitionKey(first));
}

// Fields out of order and under other names, null second in a union, an unknown field, and narrower partition values.
TEST(Manifests, AreReadByFieldId) {
  avro::ContainerWriter writer(R"({"type":"record","name":"e","fields":[
      {"name":"a","field-id":2,"type":{"type":"record","name":"f","fields":[
        {"name":"b","field-id":104,"type":"long"}, {"name":"c","field-id":103,"type":"long"},
        {"name":"d","field-id":999,"type":{"type":"map","values":"string"}},
        {"name":"e","field-id":102,"type":{"type":"record","name":"p","fields":[
          {"name":"x","field-id":1001,"type":["int","null"]}, {"name":"y","field-id":1000,"type":"float"}]}},
        {"name":"f","field-id":101,"type":"string"}, {"name":"g","field-id":100,"type":"string"}]}},
      {"name":"h","field-id":0,"type":"int"}]})",
                               avro::Codec::kNull, {}, {});
  avro::Encoder& out = writer.encoder();
  for (const int number : {999, 10, 0, 0, 19722}) out.Long(number);
  out.Float(1.5);
  out.Bytes("avro");
  out.Bytes("/t/a");
  out.Long(1);
  writer.EndRecord();
  const std::string bytes = writer.Finish();
  const ManifestWriter::Result manifest{bytes, DescribeInlineManifest(bytes, "/m.avro", 7)};

  const DataFile file = EntriesOf(manifest, SampleTable(1, "x DOUBLE, ts TIMESTAMP", "x, day(ts)")).at(0).file;
  EXPECT_TRUE(file.partition == (Partition{1.5, int64_t{19722}}));
  EXPECT_EQ(std::tie(file.location, file.record_count, file.file_size), std::tuple("/t/a", 10, 999));
  ExpectError([&] { EntriesOf(manifest, SampleTable(1)); }, "/m.avro: field 'id' is stored as an Avro float");
}

TEST(Manifests, AreRefusedWhereverTheyAreCut) {
  const TableMetadata table = SampleTable(2);
  for (auto manifest = CommittedManifest(table, {{.file = SampleFile()}}); !manifest.bytes.empty();) {
    manifest.bytes.pop_back();
    ExpectError([&] { EntriesOf(manifest, table); }, "cannot read manifest /t/m.avro: ");
  }
}

}  // namespace
}  // namespace calve
