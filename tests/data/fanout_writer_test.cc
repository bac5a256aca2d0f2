#include <sys/resource.h>

#include <csignal>

#include "data/arrow_columns.h"
#include "data/fixture.h"

namespace calve {
namespace {

using enum TypeId;

// Lowers one of the process's limits for as long as it lives.
class LoweredLimit {
 public:
  LoweredLimit(int resource, rlim_t value) : resource_(resource) {
    getrlimit(resource, &old_);
    const rlimit lowered{.rlim_cur = value, .rlim_max = old_.rlim_max};
    setrlimit(resource, &lowered);
  }
  ~LoweredLimit() { setrlimit(resource_, &old_); }

 private:
  int resource_;
  rlimit old_{};
};

class FanoutTest : public DataTest {
 protected:
  template <typename Key>
  Batch Events(int count, const Key& key) const {
    return Rows(events, count, [&](int row) {
      return Format(R"({}, {}, "{:x}")", row, row % 97 == 0 && with_nulls ? "null" : Format("[{}]", key(row)),
                    row * 0x9E3779B97F4A7C15ULL);
    });
  }

  // Each row is in exactly one file, of its own partition, after the partition's earlier rows.
  void ExpectPartitioned(const std::vector<DataFile>& files, int64_t count) {
    std::vector<int> seen(count);
    std::map<std::string, int64_t> last;
    for (const DataFile& file : files) {
      const Batch rows = Read({file}, {events});
      int64_t& previous = last.try_emplace(PartitionKey(file.partition), -1).first->second;
      for (int64_t row = 0; row < rows->num_rows(); ++row) {
        const int64_t id = std::get<int64_t>(ValueAt(*rows->column(0), row));
        ASSERT_GT(id, std::exchange(previous, id));
        ++seen.at(id);
      }
      for (size_t at = 0; const PartitionField& field : spec.fields) {
        const auto source = ColumnAt(*rows, FindColumnPath(events, field.source_id).value_or(ColumnPath()));
        const Type& type = events.FindField(field.source_id)->type;
        for (int64_t row = 0; row < rows->num_rows(); ++row) {
          ASSERT_TRUE(ApplyTransform(field.transform, type, ValueAt(*source, row)) == file.partition[at]);
        }
        ++at;
      }
    }
    EXPECT_EQ(std::ranges::count(seen, 1), count);
    EXPECT_EQ(FilesOnDisk(), files.size());
  }

  void PartitionBy(FieldId source, std::string_view transform) {
    const auto id = static_cast<FieldId>(kFirstPartitionFieldId + spec.fields.size());
    spec.fields.push_back({source, id, Format("p{}", id), ParseTransform(transform)});
  }

  Schema events{.fields = {Optional(1, "id", kLong), Optional(2, "s", StructType({Optional(4, "ts", kTimestamp)})),
                           Optional(3, "text", kString)}};
  bool with_nulls = false;
};

TEST_F(FanoutTest, RollsNearTheTargetSizeWhetherStreamingOrNot) {
  constexpr int64_t kTarget = 200'000;
  properties = {{"write.target-file-size-bytes", std::to_string(kTarget)},
                {"write.parquet.row-group-size-bytes", "80000"}};
  const Batch rows = Events(80'000, std::identity());
  for (const int64_t memory : {1 << 20, 64 << 20}) {
    const auto files = Write(events, rows, memory);
    ExpectSameRows(Read(files, {events}), rows);
    ASSERT_GT(files.size(), 3);
    for (const DataFile& file : std::span(files).first(files.size() - 1)) {
      EXPECT_NEAR(file.file_size, kTarget, kTarget * 0.5);
      EXPECT_THAT(file.split_offsets, testing::AllOf(testing::SizeIs(testing::Gt(1)), testing::Contains(4)));
    }
  }
}

TEST_F(FanoutTest, ARowGroupEndsAtAMillionRows) {
  const Schema schema{.fields = {Optional(1, "n", kInt)}};
  const auto column = ConstantColumn(Primitive(kInt), int64_t{7}, 1'100'000);
  const Batch rows = arrow::RecordBatch::Make(ToArrowSchema(schema), column->length(), {column});
  const auto files = Write(schema, rows);
  EXPECT_EQ(files.at(0).split_offsets.size(), 2);
  ExpectSameRows(Read(files, {schema}), rows);
}

TEST_F(FanoutTest, OrderedDaysGetAFileEach) {
  PartitionBy(4, "day");
  const auto files = Write(events, Events(120'000, [](int64_t row) { return (row - 40'000) * 2'160'000; }));
  ExpectPartitioned(files, 120'000);
  ASSERT_EQ(files.size(), 3);
  EXPECT_THAT(files, Contains(testing::Field(&DataFile::location, testing::HasSubstr("/data/p1000=1969-12-31/"))));
}

TEST_F(FanoutTest, ManyPartitionsShareLittleMemoryAndFewDescriptors) {
  PartitionBy(4, "identity");
  PartitionBy(3, "bucket[2]");
  PartitionBy(1, "void");
  with_nulls = true;
  const Batch rows = Events(60'000, [](int row) { return row % 3 == 0 ? 0 : row % 100; });
  const LoweredLimit descriptors(RLIMIT_NOFILE, 100);
  FanoutWriter writer = Writer(events, 2 << 20);
  const int64_t before = arrow::default_memory_pool()->bytes_allocated();
  for (int64_t row = 0; row < rows->num_rows(); row += 500) {
    writer.Write(Unwrap(arrow::ConcatenateRecordBatches({rows->Slice(row, 250), rows->Slice(row + 250, 250)})));
    ASSERT_LT(arrow::default_memory_pool()->bytes_allocated() - before, 2 << 20);
  }
  const auto files = writer.Close();
  ExpectPartitioned(files, 60'000);
  EXPECT_LT(files.size(), 500);
}

TEST_F(FanoutTest, FollowsThePathProperties) {
  PartitionBy(3, "truncate[1]");
  properties = {{"write.data.path", folder + "/elsewhere"}, {"write.object-storage.enabled", "true"}};
  const auto files = Write(events, Events(50, std::identity()));
  ExpectPartitioned(files, 50);
  EXPECT_THAT(files.at(0).location, testing::ContainsRegex("/elsewhere/([01]{4}/){3}[01]{8}/p1000=./w0-00000.parquet"));
}

TEST_F(FanoutTest, LeavesNothingWithoutClose) {
  properties = {{"write.target-file-size-bytes", "100000"}};
  {
    FanoutWriter writer = Writer(events);
    writer.Write(Events(40'000, std::identity()));
    EXPECT_GT(FilesOnDisk(), 1);
  }
  EXPECT_EQ(FilesOnDisk(), 0);
}

TEST_F(FanoutTest, StoragesErrorComesOutAsItIsAndEndsTheWriter) {
  const Batch rows = Events(40'000, std::identity());
  {
    const auto handler = std::signal(SIGXFSZ, SIG_IGN);
    FanoutWriter writer = Writer(events);
    writer.Write(rows);
    {
      const LoweredLimit size(RLIMIT_FSIZE, 100'000);
      EXPECT_THAT([&] { writer.Close(); }, FailsWith(ErrorKind::kIo, "too large"));
    }
    std::ignore = std::signal(SIGXFSZ, handler);
    EXPECT_THAT([&] { writer.Close(); }, FailsWith(ErrorKind::kIo, folder));
  }
  EXPECT_EQ(FilesOnDisk(), 0);
}

TEST_F(FanoutTest, RefusesANullInARequiredFieldOnlyWhereItsParentIsPresent) {
  events.fields[1].type.fields[0].required = true;
  FanoutWriter writer = Writer(events);
  const Batch fine = Rows(events, R"([[1, null, "a"], [2, [5], "b"]])");
  writer.Write(fine);
  EXPECT_THAT([&] { writer.Write(Rows(events, R"([[3, [null], "c"]])")); }, FailsWith(ErrorKind::kInvalid, "s.ts"));
  ExpectSameRows(Read(writer.Close(), {events}), fine);
}

TEST(WriteProperties, AValueThatCannotBeUsedIsNamed) {
  for (const auto& [key, value] : Properties{{"write.format.default", "csv"},
                                             {"write.target-file-size-bytes", "0"},
                                             {"write.parquet.compression-codec", "zip"},
                                             {"write.parquet.compression-level", "99"},
                                             {"write.parquet.page-size-bytes", "big"},
                                             {"write.object-storage.enabled", "maybe"},
                                             {"write.metadata.metrics.column.x", "truncate(0)"}}) {
    // NOLINTNEXTLINE(modernize-type-traits): there is no trait here.
    EXPECT_THAT([&] { CheckWriteProperties({{key, value}}); }, FailsWith(ErrorKind::kInvalid, key));
  }
}

}  // namespace
}  // namespace calve
