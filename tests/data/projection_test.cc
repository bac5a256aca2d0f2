#include <arrow/io/file.h>
#include <parquet/arrow/writer.h>
#include <parquet/column_writer.h>
#include <parquet/file_writer.h>

#include "data/fixture.h"

namespace calve {
namespace {

using enum TypeId;

class ProjectionTest : public DataTest {
 protected:
  DataFile Foreign(int64_t rows) const {
    return {.location = path(), .record_count = rows, .file_size = storage->Stat(path()).value_or(FileInfo()).size};
  }

  // As Arrow writes it: with no field ids, and with its own schema embedded.
  DataFile WriteForeign(const Batch& rows, bool int96 = false) const {
    parquet::ArrowWriterProperties::Builder options;
    if (int96) options.enable_deprecated_int96_timestamps();
    Check(parquet::arrow::WriteTable(*Unwrap(arrow::Table::FromRecordBatches({rows})), arrow::default_memory_pool(),
                                     Unwrap(arrow::io::FileOutputStream::Open(path())), 1,
                                     parquet::default_writer_properties(), options.store_schema()->build()));
    return Foreign(rows->num_rows());
  }

  std::string path() const { return folder + "/foreign.parquet"; }
};

TEST_F(ProjectionTest, FindsColumnsByIdWidensThemAndFillsInTheRest) {
  const Type point = StructType({Optional(7, "x", kInt), Optional(8, "y", kFloat)});
  const Schema written{
      .fields = {
          Optional(1, "a", kInt), Optional(2, "d", DecimalType(5, 1)), Optional(3, "points", ListType(6, point)),
          Optional(4, "map",
                   MapType(9, Primitive(kString), 10, StructType({Optional(11, "p", kInt), Optional(12, "q", kInt)}))),
          Optional(5, "s", StructType({Optional(13, "gone", kInt)})), Optional(14, "day", kDate)}};
  const auto files = Write(written, Rows(written, R"([[1, "1.5", [[1, 2], null], [["k", [3, 4]]], [5], -1],
                                                      [null, null, null, [], null, null]])"));
  const Field defaulted{.id = 20, .name = "new", .type = Primitive(kInt), .initial_default = int64_t{9}};
  const Schema wanted{
      .fields = {Optional(5, "s", StructType({defaulted})),
                 Optional(4, "map", MapType(9, Primitive(kString), 10, StructType({Optional(12, "q", kLong)}))),
                 Optional(3, "points", ListType(6, StructType({Optional(8, "x", kDouble), Optional(21, "y", kInt)}))),
                 Optional(2, "d", DecimalType(20, 1)), Optional(1, "renamed", kLong), Optional(22, "a", kInt),
                 Optional(23, "part", kString), Optional(14, "day", kTimestamp),
                 Optional(24, "holder", StructType({Optional(25, "price", DecimalType(3, 2))}))}};
  ExpectSameRows(Read(files, {wanted, {{1, int64_t{5}}, {23, "p"}, {25, Int128{-5}}}}),
                 Rows(wanted, R"([[[9], [["k", [4]]], [[2, null], null], "1.5", 1, null, "p", -86400000000, ["-0.05"]],
                                  [null, [], null, null, null, null, "p", null, ["-0.05"]]])"));
  EXPECT_EQ(Read(files, {})->num_rows(), 2);
  EXPECT_THAT([&] { Read(files, {{.fields = {Optional(1, "a", kString)}}}); },
              FailsWith(ErrorKind::kInvalid, "cannot be read as string"));
}

TEST_F(ProjectionTest, ReadsAnotherEnginesTypesByNameMapping) {
  const DataFile file = WriteForeign(
      Rows({arrow::field("tiny", arrow::int8()), arrow::field("big", arrow::large_utf8()),
            arrow::field("coded", arrow::dictionary(arrow::int32(), arrow::utf8())),
            arrow::field("ms", arrow::timestamp(arrow::TimeUnit::MILLI, "Asia/Tokyo")),
            arrow::field("ns", arrow::timestamp(arrow::TimeUnit::NANO)), arrow::field("d", arrow::decimal128(4, 1)),
            arrow::field("list", arrow::large_list(arrow::struct_({arrow::field("x", arrow::uint32())}))),
            arrow::field("time", arrow::time32(arrow::TimeUnit::MILLI))},
           R"([[-1, "a", "b", 1, -1, "-1.5", [[4294967295]], 2], [null, null, null, null, null, null, null, null]])"));
  const Schema wanted{
      .fields = {Optional(8, "tiny", kInt), Optional(7, "big", kString), Optional(6, "coded", kString),
                 Optional(5, "ms", kTimestampTz), Optional(4, "ns", kTimestamp), Optional(3, "d", DecimalType(4, 1)),
                 Optional(2, "list", ListType(9, StructType({Optional(10, "x", kLong)}))), Optional(1, "time", kTime)}};
  ExpectSameRows(Read({file}, {wanted, {}, std::make_shared<NameMapping>(UpdateNameMapping({}, wanted))}),
                 Rows(wanted, R"([[-1, "a", "b", 1000, -1, "-1.5", [[4294967295]], 2000],
                                  [null, null, null, null, null, null, null, null]])"));
}

TEST_F(ProjectionTest, ReadsInt96BeyondTheYear2262ByPosition) {
  const std::string json = "[[253402300799000000], [-1]]";
  const DataFile file = WriteForeign(Rows({arrow::field("t", arrow::timestamp(arrow::TimeUnit::MICRO))}, json), true);
  const Schema wanted{.fields = {Optional(1, "at", kTimestampTz)}};
  ExpectSameRows(Read({file}, {wanted}), Rows(wanted, json));
}

TEST_F(ProjectionTest, ReadsTwoLevelLists) {
  using parquet::Repetition;
  using parquet::schema::GroupNode;
  const auto list = GroupNode::Make("l", Repetition::OPTIONAL, {parquet::schema::Int32("array", Repetition::REPEATED)},
                                    parquet::LogicalType::List(), 1);
  const auto writer = parquet::ParquetFileWriter::Open(
      Unwrap(arrow::io::FileOutputStream::Open(path())),
      std::static_pointer_cast<GroupNode>(GroupNode::Make("root", Repetition::REQUIRED, {list})));
  dynamic_cast<parquet::Int32Writer&>(*writer->AppendRowGroup()->NextColumn())
      .WriteBatch(4, std::array<int16_t, 4>{2, 2, 1, 0}.data(), std::array<int16_t, 4>{0, 1, 0, 0}.data(),
                  std::array{7, 8}.data());
  writer->Close();
  const Schema wanted{.fields = {Optional(1, "l", ListType(2, Primitive(kLong)))}};
  ExpectSameRows(Read({Foreign(3)}, {wanted}), Rows(wanted, "[[[7, 8]], [[]], [null]]"));
}

}  // namespace
}  // namespace calve
