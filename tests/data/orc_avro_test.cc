#include <fstream>
#include <random>

#include "avro/container.h"
#include "base/limits.h"
#include "data/existing_file.h"
#include "data/fixture.h"
#include "spec/ddl.h"

namespace calve {
namespace {

Schema ColumnsOf(std::string_view list) { return {.fields = ParseColumnList(list).fields}; }

class OrcAvroTest : public DataTest, public testing::WithParamInterface<std::string> {
 protected:
  OrcAvroTest() { properties["write.format.default"] = GetParam(); }

  // The library counts only what has left its compressors.
  void UseSmallStripes() {
    properties.insert({{"write.orc.stripe-size-bytes", "1"}, {"write.orc.compression-codec", "none"}});
  }

  Batch Sample(int count) const {
    return Rows(sample, count, [](int row) {
      if (row % 5 == 3) return Format("{}, null, null, null, null, null, null, null", row);
      return Format(
          R"({0}, "text{1}", {0}.5, "-{0}.25", {2}, [{{"x": {1}, "y": "a"}}, null], [[{0}, ["k", null]]], [{3}, null])",
          row, row % 7, (row * int64_t{-1'000'001}) - 1'000'000, row % 2 == 0);
    });
  }

  int64_t CountRows(const DataFile& file, const ReadRequest& request) {
    int64_t rows = 0;
    for (const auto reader = OpenFileReader(*storage, file, request); const auto batch = reader->Next();) {
      Check(batch->rows->Validate());
      rows += batch->rows->num_rows();
    }
    return rows;
  }

  Schema sample = ColumnsOf(
      "id BIGINT NOT NULL, text STRING, ratio DOUBLE, price DECIMAL(30, 2), moment TIMESTAMP, "
      "points ARRAY<ROW<x INT, y STRING>>, pairs MAP<INT, ARRAY<STRING>>, flags ROW<a BOOLEAN, b UNKNOWN>");
};

INSTANTIATE_TEST_SUITE_P(, OrcAvroTest, testing::Values("orc", "avro"), [](const auto& test) { return test.param; });

TEST_P(OrcAvroTest, SlicesRoundTripAndAnyFieldCanBeReadAlone) {
  const Batch rows = Sample(12'000);
  const auto files = Write(sample, rows);
  ExpectSameRows(Read(files, {sample}), rows);
  EXPECT_EQ(CountRows(files.at(0), {}), 12'000);
  const Schema narrow = SelectFields(sample, {sample.FindField("text")->id, sample.FindField("flags.b")->id});
  ExpectSameRows(Read(files, {narrow})->Slice(2, 2), Rows(narrow, R"([["text2", [null]], [null, null]])"));
}

TEST_P(OrcAvroTest, HoldsVersionThreeTypes) {
  const Schema schema =
      ColumnsOf("a TIMESTAMP_NS, b TIMESTAMPTZ_NS, c VARIANT, d GEOMETRY, e GEOGRAPHY, f UNKNOWN, g ROW<h UNKNOWN>");
  const Batch rows = Rows(schema, R"([[-9223372036854775808, 9223372036854775807, ["m", "v"], "wkb", "", null, [null]],
                                      [-1000000001, 1, null, null, "wkb", null, null]])");
  ExpectSameRows(Read(Write(schema, rows), {schema}), rows);
}

TEST_P(OrcAvroTest, DescribingAFileGivesWhatItsWriterRecorded) {
  UseSmallStripes();
  const DataFile written = Write(sample, Sample(7000)).at(0);
  const DataFile described = DescribeFile(*storage, written.location, sample, properties, nullptr);
  EXPECT_EQ(described.record_count, 7000);
  EXPECT_EQ(described.split_offsets, written.split_offsets);
  EXPECT_EQ(described.metrics, written.metrics);

  Schema other = sample;
  other.fields.push_back(Optional(100, "absent", TypeId::kInt));
  EXPECT_EQ(DescribeFile(*storage, written.location, other, properties, nullptr).FindMetrics(100), nullptr);
  const auto describe = [&] { DescribeFile(*storage, written.location, other, properties, nullptr); };
  other.fields[1].required = true;
  EXPECT_THAT(describe, FailsWith(ErrorKind::kInvalid, "text"));
  other.fields[1] = Optional(other.fields[1].id, "text", TypeId::kDate);
  EXPECT_THAT(describe, FailsWith(ErrorKind::kInvalid, "cannot be read as date"));
}

TEST_P(OrcAvroTest, SplitsAndFiltersLoseNoRowAndKeepPositions) {
  UseSmallStripes();
  const DataFile file = Write(sample, Sample(12'000)).at(0);
  for (const auto& [where, match] : std::map<std::string, int64_t>{{"id = 7000", 7000},
                                                                   {"ratio > 11900", 11'999},
                                                                   {"price > -10", 0},
                                                                   {"moment < '1969-12-31T20:41:00'", 11'999}}) {
    SCOPED_TRACE(where);
    ReadCounts counts;
    int64_t rows = 0;
    bool found = false;
    for (int64_t begin = 0; begin < file.file_size; begin += 20'000) {
      const auto reader = OpenFileReader(*storage, file,
                                         {.projection = sample,
                                          .filter = ParsePredicate(where, sample),
                                          .counts = &counts,
                                          .split_begin = begin,
                                          .split_end = begin + 20'000});
      while (const auto batch = reader->Next()) {
        EXPECT_EQ(ValueAt(*batch->rows->column(0), 0), Value(batch->first_position));
        rows += batch->rows->num_rows();
        found |= batch->first_position <= match && match < batch->first_position + batch->rows->num_rows();
      }
    }
    EXPECT_TRUE(found);
    EXPECT_EQ(counts.rows_read, rows);
    EXPECT_EQ(counts.groups - counts.groups_skipped_by_statistics, GetParam() == "orc" ? 1 : 0);
    EXPECT_EQ(rows < 12'000, GetParam() == "orc");
  }
}

// Neither format has checksums, so damage may change values. It must do no worse.
TEST_P(OrcAvroTest, DamageGivesAnErrorThatNamesTheFileOrTheRecordedRows) {
  const Limits usual = std::exchange(ProcessLimits(), {.block_bytes = 32 << 20});
  std::mt19937 random(7);  // NOLINT(*-random-generator-seed): repeatable on purpose.
  for (const char* codec : {"uncompressed", "zstd"}) {
    properties[Format("write.{}.compression-codec", GetParam())] = codec;
    DataFile file = Write(sample, Sample(40)).at(0);
    const std::string sound = storage->ReadFile({file.location});
    int refused = 0;
    for (int round = 0; round < 1500; ++round) {
      std::string bytes = sound;
      for (int count = 0; count <= round % 3; ++count) bytes[random() % bytes.size()] = static_cast<char>(random());
      if (round % 10 == 0) bytes.resize(random() % bytes.size());
      std::filesystem::remove(file.location);  // Truncating it would wait for the disk.
      std::ofstream(file.location, std::ios::binary) << bytes;
      file.file_size = std::ssize(bytes);
      try {
        const int64_t rows =
            CountRows(file, {.projection = sample, .filter = ParsePredicate("id IS NOT NULL OR text > ''", sample)});
        EXPECT_EQ(rows, 40) << codec << " round " << round;
        InspectFile(*storage, file.location);
      } catch (const Error& error) {
        EXPECT_THAT(error.what(), testing::HasSubstr(file.location));
        ++refused;
      }
    }
    EXPECT_GT(refused, 200);
  }
  ProcessLimits() = usual;
}

TEST_F(DataTest, AnAvroFileCutBetweenBlocksIsRefused) {
  properties = {{"write.format.default", "avro"}};
  const Schema schema = ColumnsOf("text STRING");
  DataFile file = Write(schema, Rows(schema, 600, [](int row) { return Format(R"("{:1000}")", row); })).at(0);
  const std::string bytes = storage->ReadFile({file.location});
  const std::string sync = bytes.substr(bytes.size() - 16);
  file.file_size = bytes.rfind(sync, bytes.size() - 17) + 16;
  storage->Replace(file.location, bytes.substr(0, file.file_size));
  EXPECT_THAT([&] { Read({file}, {schema}); }, FailsWith(ErrorKind::kInvalid, "but the table records 600"));
}

TEST_F(DataTest, AnAvroRecordCannotGrowPastTheLimit) {
  const Limits usual = std::exchange(ProcessLimits(), {.block_bytes = 1 << 20});
  avro::ContainerWriter writer(
      R"({"type": "record", "name": "r", "fields": [{"name": "a", "type": {"type": "array", "items": "null"}}]})",
      avro::Codec::kNull, {}, {});
  writer.encoder().BeginItems(INT64_MAX);
  writer.EndRecord();
  storage->WriteFile(folder + "/nulls.avro", writer.Finish());
  const ExistingFile existing = InspectFile(*storage, folder + "/nulls.avro");
  EXPECT_THAT([&] { Read({existing.file}, {existing.schema}); }, FailsWith(ErrorKind::kInvalid, "--max-block-size"));
  ProcessLimits() = usual;
}

}  // namespace
}  // namespace calve
