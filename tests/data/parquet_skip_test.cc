#include <arrow/io/file.h>
#include <parquet/arrow/writer.h>
#include <parquet/file_reader.h>

#include <fstream>
#include <random>

#include "data/fixture.h"
#include "data/row_filter.h"

namespace calve {
namespace {

class ParquetSkipTest : public DataTest {
 protected:
  // Another writer's file, with pages that end at different rows in each column.
  DataFile WriteWithArrow(const Batch& rows, const parquet::ArrowWriterProperties::Builder& types = {}) {
    const std::string path = Format("{}/arrow{}.parquet", folder, writers++);
    parquet::WriterProperties::Builder layout;
    layout.enable_write_page_index()->write_batch_size(7)->data_pagesize(100)->dictionary_pagesize_limit(150);
    for (const auto& field : rows->schema()->fields()) {
      if (field->type()->id() != arrow::Type::BOOL) layout.enable_bloom_filter(field->name(), {.ndv = 500});
    }
    Check(parquet::arrow::WriteTable(*Unwrap(arrow::Table::FromRecordBatches({rows})), arrow::default_memory_pool(),
                                     Unwrap(arrow::io::FileOutputStream::Open(path)), 300, layout.build(),
                                     auto(types).build()));
    return {.location = path,
            .record_count = rows->num_rows(),
            .file_size = static_cast<int64_t>(std::filesystem::file_size(path))};
  }

  // The positions that come, each checked to have the row that `whole` has there.
  std::set<int64_t> Positions(const DataFile& file, ReadRequest request, const Batch& whole) {
    request.counts = &counts;
    std::set<int64_t> positions;
    const auto reader = OpenFileReader(*storage, file, request);
    while (const auto batch = reader->Next()) {
      Check(batch->rows->ValidateFull());
      ExpectSameRows(batch->rows, whole->Slice(batch->first_position, batch->rows->num_rows()));
      for (int64_t row = 0; row < batch->rows->num_rows(); ++row) {
        EXPECT_TRUE(positions.insert(batch->first_position + row).second);
      }
    }
    return positions;
  }

  size_t RowsFor(const DataFile& file, const Schema& schema, const std::string& predicate) {
    const Batch whole = Read({file}, {.projection = schema});
    return Positions(file, {.projection = schema, .filter = ParsePredicate(predicate, schema)}, whole).size();
  }

  ReadCounts counts;
};

Schema Mixed(bool promoted) {
  using enum TypeId;
  const Type pair = StructType({Optional(9, "n", kLong), Optional(10, "text", kString)});
  Schema schema{.fields = {Optional(1, promoted ? "renamed" : "i", promoted ? kLong : kInt),
                           Optional(2, "f", promoted ? kDouble : kFloat), Optional(3, "s", kString),
                           Optional(4, "d", DecimalType(promoted ? 30 : 20, 0)),
                           Optional(5, "day", promoted ? kTimestamp : kDate), Optional(6, "u", kUuid),
                           Optional(7, "b", kBoolean), Optional(8, "pair", pair),
                           Optional(11, "list", ListType(12, Primitive(kInt)))}};
  if (promoted) {
    schema.fields.push_back({.id = 13, .name = "added", .type = Primitive(kInt), .initial_default = int64_t{5}});
    schema.fields.push_back(Optional(14, "empty", kInt));
  }
  return schema;
}

// Values drift, with stretches of nulls, so that pages differ.
Batch MixedRows(std::mt19937& random, int count) {
  return Rows(Mixed(false), count, [&](int row) {
    const auto near = [&] { return (row / 10) - 40 + (3 * static_cast<int>(random() % 3)); };
    const auto or_null = [&](int period, const std::string& text) {
      return row % period < 45 || random() % 200 == 0 ? "null" : text;
    };
    const std::array<std::string, 4> odd = {"NaN", "-0.0", "0.0", "Inf"};
    const std::string pair =
        Format(R"([{}, "{}"])", or_null(170, Format("{}", near())), std::string(random() % 40, 'p'));
    return Join({or_null(500, Format("{}", near())),
                 or_null(400, random() % 60 == 0 ? odd.at(random() % 4) : Format("{}", near())),
                 or_null(350, Format(R"("{}{}")", row % 400 < 200 ? "é" : "", near())),
                 or_null(450, Format(R"("{}")", near())), or_null(333, Format("{}", near())),
                 or_null(600, Format(R"("{}{:014}")", row % 300 < 150 ? "é" : "zz", near())),
                 or_null(250, row % 140 < 70 ? "true" : "false"), or_null(290, pair),
                 or_null(310, row % 3 == 0 ? "[]" : Format("[{}, null, 2]", row))},
                ",");
  });
}

Expression RandomFilter(std::mt19937& random, const Schema& schema, const arrow::RecordBatch& rows, int depth) {
  if (depth > 0 && random() % 2 == 0) {
    Expression left = RandomFilter(random, schema, rows, depth - 1);
    return (random() % 2 == 0 ? And : Or)(std::move(left), RandomFilter(random, schema, rows, depth - 1));
  }
  const FieldId id = std::array{1, 2, 2, 3, 4, 5, 6, 7, 9, 13, 14}.at(random() % 11);
  const auto column = ColumnAt(rows, FindColumnPath(schema, id).value_or(ColumnPath()));
  Expression test{.field_id = id, .type = schema.FindField(id)->type};
  const Value value = ValueAt(*column, static_cast<int64_t>(random() % rows.num_rows()));
  using enum Op;
  if (IsNull(value) || IsNaN(value) || random() % 8 == 0) {
    test.op = std::array{kIsNull, kNotNull, kIsNaN, kNotNaN}.at(random() % (id == 2 ? 4 : 2));
    return test;
  }
  test.op = std::array{kLess,     kLessOrEqual, kGreater, kGreaterOrEqual, kEqual,        kEqual,
                       kNotEqual, kIn,          kNotIn,   kStartsWith,     kNotStartsWith}
                .at(random() % (id == 3 ? 11 : 9));
  test.values = {value};
  return test;
}

TEST_F(ParquetSkipTest, NeverLosesAMatchingRowOrMisplacesOne) {
  std::mt19937 random(7);  // NOLINT(bugprone-random-generator-seed)
  const Batch rows = MixedRows(random, 900);
  properties = {{"write.parquet.page-row-limit", "25"}};
  for (const char* column : {"i", "f", "s", "d", "day", "u", "b", "pair.n"}) {
    properties[Format("write.parquet.bloom-filter-enabled.column.{}", column)] = "true";
  }
  for (const DataFile& file : {Write(Mixed(false), rows).at(0), WriteWithArrow(rows)}) {
    const Schema schema = Mixed(true);
    const Batch whole = Read({file}, {.projection = schema});
    counts.rows_skipped_by_page_index = 0;
    for (int round = 0; round < 300; ++round) {
      const Expression filter = RandomFilter(random, schema, *whole, 2);
      const std::set<int64_t> positions = Positions(file, {.projection = schema, .filter = filter}, whole);
      const std::vector<uint8_t> matches = MatchRows(filter, schema, *whole);
      for (int64_t row = 0; row < whole->num_rows(); ++row) {
        ASSERT_TRUE(matches[row] == 0 || positions.contains(row)) << ToString(filter, schema) << " lost row " << row;
      }
    }
    EXPECT_GT(counts.rows_skipped_by_page_index, 20'000);
  }
  EXPECT_GT(counts.groups_skipped_by_statistics, 100);
}

TEST_F(ParquetSkipTest, SkippedPagesAreNotRead) {
  const Schema schema{
      .fields = {Optional(1, "id", TypeId::kLong), Optional(2, "l", ListType(3, Primitive(TypeId::kInt)))}};
  properties = {{"write.parquet.page-row-limit", "100"}};
  const Batch rows = Rows(schema, 10'000, [](int row) { return Format("{}, [{}, {}]", row, row * 2, (row * 2) + 1); });
  const DataFile file = Write(schema, rows).at(0);
  const auto group = parquet::ParquetFileReader::OpenFile(file.location)->metadata();
  for (const int leaf : {0, 1}) {
    const auto chunk = group->RowGroup(0)->ColumnChunk(leaf);
    std::fstream bytes(file.location, std::ios::in | std::ios::out | std::ios::binary);
    bytes.seekp(chunk->data_page_offset() + (chunk->total_compressed_size() / 2)) << std::string(1000, '\xff');
  }
  EXPECT_THAT([&] { Read({file}, {.projection = schema}); }, FailsWith(ErrorKind::kInvalid, file.location));
  const Expression ends = ParsePredicate("id = 150 OR id > 9950", schema);
  EXPECT_EQ(Positions(file, {.projection = schema, .filter = ends}, rows).size(), 200);
  EXPECT_EQ(counts.rows_skipped_by_page_index, 9800);
  EXPECT_EQ(counts.rows_read, 200);
}

TEST_F(ParquetSkipTest, BloomFiltersRuleOutValuesWithinTheBounds) {
  const Schema schema{.fields = {Optional(1, "n", TypeId::kInt), Optional(2, "s", TypeId::kString),
                                 Optional(3, "d", DecimalType(30, 0)), Optional(4, "f", TypeId::kDouble)}};
  const Batch rows = Rows(schema, 300, [](int row) { return Format(R"({0}, "{0}", "{0}", -{0}.0)", row * 2); });
  for (const Field& field : schema.fields)
    properties["write.parquet.bloom-filter-enabled.column." + field.name] = "true";
  for (const DataFile& file : {Write(schema, rows).at(0), WriteWithArrow(rows)}) {
    for (const char* absent : {"n = 101", "s IN ('101', '33')", "d = 101 OR f = -101"}) {
      EXPECT_EQ(RowsFor(file, schema, absent), 0) << absent;
    }
    for (const char* present : {"n = 100", "s IN ('101', '34')", "d = 100", "f = -100", "f = 0", "n = 101 OR n > 5"}) {
      EXPECT_GT(RowsFor(file, schema, present), 0) << present;
    }
  }
  EXPECT_EQ(counts.groups_skipped_by_bloom_filter, 6);
}

TEST_F(ParquetSkipTest, BloomFiltersAreSizedByTheirValuesAndTheProperties) {
  const Schema schema{.fields = {Optional(1, "n", TypeId::kInt)}};
  const auto filter_bytes = [&](int distinct) {
    const Batch rows = Rows(schema, 10'000, [&](int row) { return std::to_string(row % distinct); });
    const auto footer = parquet::ParquetFileReader::OpenFile(Write(schema, rows).at(0).location)->metadata();
    return footer->RowGroup(0)->ColumnChunk(0)->bloom_filter_length().value_or(0);
  };
  const auto about = [](int bytes) { return testing::AllOf(testing::Gt(bytes), testing::Lt(bytes + 32)); };
  EXPECT_EQ(filter_bytes(10'000), 0);
  properties["write.parquet.bloom-filter-enabled.column.n"] = "true";
  EXPECT_THAT(filter_bytes(10'000), about(16'384));
  EXPECT_LT(filter_bytes(10), 200);
  properties["write.parquet.bloom-filter-fpp.column.n"] = "0.0001";
  EXPECT_THAT(filter_bytes(10'000), about(32'768));
  properties["write.parquet.bloom-filter-max-bytes"] = "5000";
  EXPECT_THAT(filter_bytes(10'000), about(4096));
  properties["write.parquet.bloom-filter-fpp.column.n"] = "1";
  EXPECT_THAT([&] { filter_bytes(1); }, FailsWith(ErrorKind::kInvalid, "bloom-filter-fpp.column.n"));
}

TEST_F(ParquetSkipTest, BoundsAreTakenInTheColumnsOwnOrderAndUnit) {
  const auto field = [](const char* name, const std::shared_ptr<arrow::DataType>& type) {
    return arrow::field(name, type);
  };
  const Batch rows = Rows({field("u", arrow::uint32()), field("ms", arrow::timestamp(arrow::TimeUnit::MILLI)),
                           field("ns", arrow::timestamp(arrow::TimeUnit::NANO))},
                          "[[1, 1000, -1], [4000000000, 2000, -1001]]");
  const Schema schema{.fields = {Optional(1, "u", TypeId::kLong), Optional(2, "ms", TypeId::kTimestamp),
                                 Optional(3, "ns", TypeId::kTimestamp)}};
  const DataFile file = WriteWithArrow(rows);
  const DataFile int96 =
      WriteWithArrow(rows, *parquet::ArrowWriterProperties::Builder().enable_deprecated_int96_timestamps());
  for (const char* matching : {"u = 4000000000", "ms = '1970-01-01T00:00:02'", "ns = '1969-12-31T23:59:59.999998'"}) {
    EXPECT_EQ(RowsFor(file, schema, matching), 2) << matching;
    EXPECT_EQ(RowsFor(int96, schema, matching), 2) << matching;
  }
  for (const char* beyond : {"u < 1", "u > 4000000000", "ms > '1970-01-01T00:00:02'", "ns >= '1970-01-01'"}) {
    EXPECT_EQ(RowsFor(file, schema, beyond), 0) << beyond;
  }
}

TEST_F(ParquetSkipTest, SplitsShareOutTheRowGroups) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  const Batch rows = MixedRows(random, 1500);
  const DataFile file = WriteWithArrow(rows);
  std::set<int64_t> all;
  for (int64_t begin = 0; begin < file.file_size; begin += 5000) {
    all.insert_range(
        Positions(file, {.projection = Mixed(false), .split_begin = begin, .split_end = begin + 5000}, rows));
    EXPECT_EQ(counts.rows_read, std::ssize(all));
    EXPECT_TRUE(begin > 0 || all.size() == 300);
  }
  EXPECT_EQ(all.size(), 1500);
  EXPECT_EQ(counts.groups, 5);
}

TEST_F(ParquetSkipTest, AColumnThatEndsEarlyIsAnError) {
  const Schema schema{.fields = {Optional(1, "a", TypeId::kInt), Optional(2, "b", TypeId::kInt)}};
  properties = {{"write.parquet.page-row-limit", "100"}};
  const DataFile file = Write(schema, Rows(schema, 1000, [](int row) { return Format("{0}, {0}", row); })).at(0);
  const std::string whole = storage->Open({.location = file.location})->Read(0, file.file_size);
  const size_t footer = whole.size() - 8 - parquet::ParquetFileReader::OpenFile(file.location)->metadata()->size();
  const std::string thousand = "\x16\xd0\x0f";  // Each count of rows or values in the footer, as Thrift spells it.
  int counts_changed = 0;
  for (size_t at = whole.find(thousand, footer); at != std::string::npos; at = whole.find(thousand, at + 1)) {
    if (counts_changed++ == 0) continue;  // The file's own total, which nothing uses.
    std::ofstream(file.location, std::ios::binary) << std::string(whole).replace(at, 3, "\x16\xe8\x07");
    EXPECT_THAT([&] { Read({file}, {.projection = schema}); }, FailsWith(ErrorKind::kInvalid, file.location));
  }
  EXPECT_EQ(counts_changed, 4);
}

TEST_F(ParquetSkipTest, DamagedIndexesNeverCrash) {
  std::mt19937 random(3);  // NOLINT(bugprone-random-generator-seed)
  const DataFile file = WriteWithArrow(MixedRows(random, 300));
  const auto footer = parquet::ParquetFileReader::OpenFile(file.location)->metadata();
  const int64_t start = footer->RowGroup(0)->total_compressed_size();
  const std::string whole = storage->Open({.location = file.location})->Read(0, file.file_size);
  const ReadRequest request{.projection = Mixed(false),
                            .filter = ParsePredicate("i = -25 OR (pair.n > -15 AND s = '-12')", Mixed(false))};
  int refused = 0;
  for (int round = 0; round < 1500; ++round) {
    std::string damaged = whole;
    damaged[start + (random() % (file.file_size - start))] = static_cast<char>(random());
    std::ofstream(file.location, std::ios::binary) << damaged;
    try {
      for (const auto reader = OpenFileReader(*storage, file, request); reader->Next();) continue;
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), testing::HasSubstr(file.location));
      ++refused;
    }
  }
  EXPECT_GT(refused, 100);
}

}  // namespace
}  // namespace calve
