#include <parquet/file_reader.h>
#include <parquet/page_index.h>

#include <random>

#include "data/fixture.h"
#include "spec/value_codec.h"

namespace calve {
namespace {

using enum TypeId;
using testing::HasSubstr;
using ParquetTest = DataTest;

std::shared_ptr<parquet::FileMetaData> FooterOf(const DataFile& file) {
  return parquet::ParquetFileReader::OpenFile(file.location)->metadata();
}

TEST_F(ParquetTest, EveryTypeRoundTripsWithTheSpecsParquetType) {
  struct Case {
    Type type;
    std::string low, high, stored;
  };
  const std::vector<Case> cases = {
      {Primitive(kBoolean), "false", "true", "boolean field_id=1 a_x2Eb;"},
      {Primitive(kInt), "-2147483648", "7", "int32 field_id=1 a_x2Eb;"},
      {Primitive(kLong), "-1", "9223372036854775807", "int64 field_id=1 a_x2Eb;"},
      {Primitive(kFloat), "-1.5", "Inf", "float"},
      {Primitive(kDouble), "-Inf", "1e300", "double"},
      {DecimalType(9, 2), R"("-1.25")", R"("9999999.99")", "int32 field_id=1 a_x2Eb (Decimal(precision=9, scale=2"},
      {DecimalType(18, 0), R"("-999999999999999999")", R"("1")", "int64 field_id=1 a_x2Eb (Decimal"},
      {DecimalType(19, 0), R"("-9999999999999999999")", R"("128")", "fixed_len_byte_array(9)"},
      {DecimalType(38, 1), R"("-0.1")", R"("1234567890123456789012345678901234567.8")", "fixed_len_byte_array(16)"},
      {Primitive(kDate), "-1", "20000", "(Date)"},
      {Primitive(kTime), "0", "86399999999", "Time(isAdjustedToUTC=false, timeUnit=microseconds"},
      {Primitive(kTimestamp), "-1", "1", "Timestamp(isAdjustedToUTC=false, timeUnit=microseconds"},
      {Primitive(kTimestampTz), "-1", "1", "Timestamp(isAdjustedToUTC=true, timeUnit=microseconds"},
      {Primitive(kTimestampNs), "-1", "1", "Timestamp(isAdjustedToUTC=false, timeUnit=nanoseconds"},
      {Primitive(kTimestampTzNs), "-1", "1", "Timestamp(isAdjustedToUTC=true, timeUnit=nanoseconds"},
      {Primitive(kString), R"("")", R"("çanta")", "(String)"},
      {Primitive(kBinary), R"("a")", R"("é")", "binary field_id=1 a_x2Eb;"},
      {FixedType(2), R"("ab")", R"("é")", "fixed_len_byte_array(2)"},
      {Primitive(kUuid), R"("0123456789abcdef")", R"("f123456789abcdef")", "(UUID)"},
      {Primitive(kGeometry), R"("a")", R"("b")", "(Geometry"},
      {Primitive(kGeography), R"("a")", R"("b")", "(Geography"},
      {Primitive(kVariant), R"(["m", "a"])", R"(["m", "b"])", "(Variant"},
  };
  for (const Case& one : cases) {
    SCOPED_TRACE(ToString(one.type));
    const Schema schema{.fields = {Optional(1, "a.b", one.type), Optional(2, "nothing", kUnknown)}};
    // Three rows are written plain, and thirty with a dictionary.
    for (const int count : {3, 30}) {
      const Batch rows = Rows(schema, count, [&](int row) {
        return std::array<std::string, 3>{one.high, "null", one.low}[row % 3] + ", null";
      });
      const auto files = Write(schema, rows);
      ExpectSameRows(Read(files, {schema}), rows);
      const auto footer = FooterOf(files.at(0));
      EXPECT_THAT(footer->schema()->ToString(), testing::AllOf(HasSubstr(one.stored), Not(HasSubstr("nothing"))));
      EXPECT_EQ(footer->key_value_metadata(), nullptr);
      if (one.type.id == kVariant) continue;
      const ColumnMetrics& metrics = files[0].metrics.at(0);
      EXPECT_EQ(metrics.values, count);
      EXPECT_EQ(metrics.nulls, count / 3);
      const bool bounded = one.type.id != kUuid && one.type.id != kGeometry && one.type.id != kGeography;
      const auto bound = [&](int row) {
        return bounded ? std::optional(ToBytes(one.type, ValueAt(*rows->column(0), row))) : std::nullopt;
      };
      EXPECT_EQ(metrics.lower, bound(2));
      EXPECT_EQ(metrics.upper, bound(0));
    }
  }
}

// JSON for a value of the field. Strings and longs take one of `variety` values.
std::string RandomJson(const Field& field, std::mt19937& random, uint32_t variety) {
  if (field.type.id == kUnknown || (!field.required && random() % 5 == 0)) return "null";
  if (field.type.id == kBoolean) return random() % 2 == 0 ? "true" : "false";
  if (field.type.id == kLong) return std::to_string(random() % variety);
  if (field.type.id == kString) return Format(R"("{:x}")", random() % variety);
  std::vector<std::string> items;
  for (uint32_t count = field.type.id == kStruct ? 1 : random() % 3; count > 0; --count) {
    std::vector<std::string> parts;
    parts.reserve(field.type.fields.size());
    for (const Field& child : field.type.fields) parts.push_back(RandomJson(child, random, variety));
    items.push_back(field.type.id == kMap ? "[" + Join(parts, ",") + "]" : Join(parts, ","));
  }
  return "[" + Join(items, ",") + "]";
}

TEST_F(ParquetTest, NestedColumnsRoundTripUnderEveryEncodingAndCodec) {
  const Type point = StructType({{.id = 7, .name = "x", .type = Primitive(kLong), .required = true},
                                 Optional(8, "none", kUnknown),
                                 Optional(9, "on", kBoolean)});
  const Schema schema{
      .fields = {Optional(1, "text", kString), Optional(2, "points", ListType(6, point)),
                 Optional(3, "map", MapType(10, Primitive(kString), 11, ListType(12, Primitive(kLong), true))),
                 Optional(4, "outer", StructType({Optional(13, "inner", StructType({Optional(14, "n", kLong)}))})),
                 Optional(5, "nulls", ListType(15, Primitive(kUnknown)))}};
  std::mt19937 random(1);  // NOLINT(*-random-generator-seed): repeatable on purpose.
  for (const auto& [variety, codec] : std::map<uint32_t, std::string>{
           {1, "zstd"}, {7, "snappy"}, {300, "gzip"}, {3000, "lz4"}, {4000, "brotli"}, {1'000'000, "uncompressed"}}) {
    SCOPED_TRACE(codec);
    properties = {{"write.parquet.compression-codec", codec},
                  {"write.parquet.page-row-limit", "1500"},
                  {"write.parquet.dict-size-bytes", "12000"}};
    const Batch rows = Rows(schema, 7000, [&](int /*row*/) {
      std::vector<std::string> cells;
      cells.reserve(schema.fields.size());
      // NOLINTNEXTLINE(modernize-type-traits): there is no trait here.
      for (const Field& field : schema.fields) cells.push_back(RandomJson(field, random, variety));
      return Join(cells, ",");
    });
    const auto files = Write(schema, rows);
    ExpectSameRows(Read(files, {schema}), rows);
    EXPECT_THAT(files.at(0).metrics,
                ElementsAre(testing::Field(&ColumnMetrics::field_id, 1), testing::Field(&ColumnMetrics::field_id, 14)));
  }
}

TEST_F(ParquetTest, ValuesThatRepeatOnlySideBySideGetNoDictionary) {
  const Schema schema{.fields = {Optional(1, "sorted", kLong), Optional(2, "cycling", kLong)}};
  const Batch rows = Rows(schema, 10'000, [](int row) { return Format("{}, {}", row / 4, row / 4 % 1000); });
  const auto files = Write(schema, rows);
  ExpectSameRows(Read(files, {schema}), rows);
  const auto file = parquet::ParquetFileReader::OpenFile(files.at(0).location);
  EXPECT_FALSE(file->metadata()->RowGroup(0)->ColumnChunk(0)->has_dictionary_page());
  EXPECT_TRUE(file->metadata()->RowGroup(0)->ColumnChunk(1)->has_dictionary_page());
}

TEST_F(ParquetTest, ChunksChooseTheirEncodingAndIndexTheirPages) {
  const Schema schema{.fields = {Optional(1, "unique", kLong), Optional(2, "runs", kLong), Optional(3, "late", kLong),
                                 Optional(4, "never", kString), Optional(5, "real", kDouble)}};
  const Batch rows = Rows(schema, 50'000, [](int row) {
    return Format("{}, {}, {}, null, {}", row, row / 100, row < 25'000 ? "null" : std::to_string(row),
                  row == 5 ? "NaN" : "1");
  });
  const auto files = Write(schema, rows);
  ExpectSameRows(Read(files, {schema}), rows);
  const auto file = parquet::ParquetFileReader::OpenFile(files.at(0).location);
  EXPECT_FALSE(file->metadata()->RowGroup(0)->ColumnChunk(0)->has_dictionary_page());
  EXPECT_TRUE(file->metadata()->RowGroup(0)->ColumnChunk(1)->has_dictionary_page());
  const auto index = file->GetPageIndexReader()->RowGroup(0);
  const auto runs = std::static_pointer_cast<parquet::Int64ColumnIndex>(index->GetColumnIndex(1));
  EXPECT_THAT(runs->min_values(), testing::ElementsAre(0, 200, 400));
  EXPECT_THAT(runs->max_values(), testing::ElementsAre(199, 399, 499));
  EXPECT_EQ(index->GetOffsetIndex(1)->page_locations().at(2).first_row_index, 40'000);
  EXPECT_EQ(index->GetColumnIndex(4), nullptr) << "bounds would hide the NaN";
}

TEST_F(ParquetTest, MetricsCountNansAndTruncateBounds) {
  const Schema schema{.fields = {Optional(1, "real", kDouble), Optional(2, "nans", kFloat),
                                 Optional(3, "text", kString), Optional(4, "gap", kString), Optional(5, "top", kString),
                                 Optional(6, "full", kString), Optional(7, "counts", kInt), Optional(8, "none", kInt)}};
  properties = {{"write.metadata.metrics.default", "truncate(2)"},
                {"write.metadata.metrics.column.full", "full"},
                {"write.metadata.metrics.column.counts", "counts"},
                {"write.metadata.metrics.column.none", "none"}};
  const auto metrics = Write(schema, Rows(schema, R"([
      [NaN, NaN, "ééé", "a\ud7ffz", "\udbff\udfff\udbff\udfffz", "abcdef", 1, 1],
      [2, null, "ü\udbff\udfffz", null, null, null, 2, 2]])"))[0]
                           .metrics;
  ASSERT_EQ(metrics.size(), 7);
  EXPECT_EQ(metrics[0].nans, 1);
  EXPECT_EQ(metrics[0].upper, ToBytes(Primitive(kDouble), 2.0));
  EXPECT_EQ(metrics[1], (ColumnMetrics{.field_id = 2, .size = metrics[1].size, .values = 2, .nulls = 1, .nans = 1}));
  EXPECT_EQ(metrics[2].lower, "éé");
  EXPECT_EQ(metrics[2].upper, "ý");
  EXPECT_EQ(metrics[3].upper, "a\uE000");
  EXPECT_EQ(metrics[4].upper, std::nullopt);
  EXPECT_EQ(metrics[5].upper, "abcdef");
  EXPECT_EQ(metrics[6], (ColumnMetrics{.field_id = 7, .size = metrics[6].size, .values = 2, .nulls = 0}));
}

TEST_F(ParquetTest, OnlyTheFirstHundredColumnsGetMetricsUnlessADefaultIsSet) {
  Schema schema;
  for (FieldId id = 1; id <= 120; ++id) schema.fields.push_back(Optional(id, Format("c{}", id), kInt));
  const Batch rows = Rows(schema, "[[" + Join(std::vector<std::string>(120, "1"), ",") + "]]");
  EXPECT_EQ(Write(schema, rows)[0].metrics.size(), 100);
  properties["write.metadata.metrics.default"] = "counts";
  EXPECT_EQ(Write(schema, rows)[0].metrics.size(), 120);
}

TEST_F(ParquetTest, ADamagedFileIsAnErrorThatNamesIt) {
  const Schema schema{.fields = {Optional(1, "n", kLong), Optional(2, "text", kString)}};
  const Batch rows = Rows(schema, 500, [](int row) { return Format(R"({}, "{}")", row * row, row % 3); });
  const DataFile good = Write(schema, rows)[0];
  DataFile file = good;
  ++file.record_count;
  EXPECT_THAT([&] { Read({file}, {schema}); }, FailsWith(ErrorKind::kInvalid, "500 rows, but the table records 501"));

  file = good;
  const std::string bytes = storage->ReadFile({good.location});
  for (size_t at = 100; at < 600; at += 50) {
    std::string damaged = bytes;
    damaged[at] = static_cast<char>(~damaged[at]);
    storage->Replace(file.location, damaged);
    EXPECT_THAT([&] { Read({file}, {schema}); }, FailsWith(ErrorKind::kInvalid, file.location));
  }
  for (const size_t size : {size_t{0}, size_t{5}, bytes.size() - 1}) {
    storage->Replace(file.location, bytes.substr(0, size));
    file.file_size = static_cast<int64_t>(size);
    EXPECT_THAT([&] { Read({file}, {schema}); }, FailsWith(ErrorKind::kInvalid, file.location));
  }
}

}  // namespace
}  // namespace calve
