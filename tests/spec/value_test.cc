#include <limits>

#include "avro/refusal.h"
#include "spec/ddl.h"
#include "spec/value_codec.h"

namespace calve {
namespace {

Value Parsed(std::string_view type, std::string_view text) { return FromText(ParseTypeName(type), text).value(); }

std::string Transformed(std::string_view transform, std::string_view type, std::string_view text) {
  const Transform parsed = ParseTransform(transform);
  const Type source = ParseTypeName(type);
  return ToText(ResultType(parsed, source), ApplyTransform(parsed, source, Parsed(type, text)));
}

TEST(Values, HaveTheSpecifiedTextAndBytes) {
  const std::vector<std::array<std::string, 3>> cases = {
      {"boolean", "true", "01"},
      {"int", "-2", "feffffff"},
      {"long", "-9223372036854775808", "0000000000000080"},
      {"float", "0.1", "cdcccc3d"},
      {"double", "-Infinity", "000000000000f0ff"},
      {"decimal(9, 2)", "0.00", "00"},
      {"decimal(9, 2)", "1.28", "0080"},
      {"decimal(9, 2)", "-1.28", "80"},
      {"decimal(9, 2)", "-0.01", "ff"},
      {"decimal(38, 0)", std::string(38, '9'), "4b3b4ca85a86c47a098a223fffffffff"},
      {"date", "1969-12-31", "ffffffff"},
      {"time", "00:00:00.000001", "0100000000000000"},
      {"timestamptz", "1969-12-31T23:59:59.999999+00:00", "ffffffffffffffff"},
      {"timestamp_ns", "1970-01-01T00:00:00.000000002", "0200000000000000"},
      {"uuid", "f79c3e09-677c-4bbd-a479-3f349cb785e7", "f79c3e09677c4bbda4793f349cb785e7"},
      {"fixed[2]", "00ff", "00ff"},
      {"string", "é", "c3a9"},
  };
  for (const auto& [name, text, hex] : cases) {
    const Type type = ParseTypeName(name);
    EXPECT_EQ(ToHex(ToBytes(type, Parsed(name, text))), hex) << text;
    EXPECT_EQ(ToText(type, FromBytes(type, FromHex(hex).value())), text);
  }
}

TEST(Values, ReadBoundsFromBeforeAPromotion) {
  const auto read = [](TypeId id, std::string_view hex) {
    return ToText(Primitive(id), FromBytes(Primitive(id), FromHex(hex).value()));
  };
  EXPECT_EQ(read(TypeId::kLong, "feffffff"), "-2");
  EXPECT_EQ(read(TypeId::kDouble, "0000c03f"), "1.5");
  EXPECT_EQ(read(TypeId::kTimestamp, "ffffffff"), "1969-12-31T00:00:00.000000");
  ExpectError([&] { read(TypeId::kTimestampNs, "ffffff7f"); }, "outside the range");
  ExpectError([&] { read(TypeId::kInt, "00"); }, "cannot be 1 bytes long");
}

TEST(Values, AreNeverRounded) {
  EXPECT_EQ(ParseDecimal("-12.50", 3, 1), -125);
  EXPECT_EQ(ParseDecimal("1e3", 6, 2), 100'000);
  EXPECT_EQ(ParseDecimal("00100100e-4", 4, 2), 1001);
  EXPECT_EQ(ParseDecimal("0e99999999999999999999", 1, 0), 0);
  for (const std::string_view text : {"", ".", "-", "1.234", "100", "1e2", "1e", "1..2", "1e-99999999999999999999"}) {
    EXPECT_FALSE(ParseDecimal(text, 4, 2)) << text;
  }
  EXPECT_FALSE(FromText(Primitive(TypeId::kInt), "2147483648"));
  EXPECT_FALSE(FromText(Primitive(TypeId::kDate), "2020-01-01T00:00:01"));
  EXPECT_FALSE(FromText(Primitive(TypeId::kTimestamp), "2020-01-01T00:00:00.0000001"));
}

TEST(Values, AreTotallyOrdered) {
  constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
  EXPECT_TRUE(std::is_lt(Compare({}, -1.0)));
  EXPECT_TRUE(std::is_lt(Compare(-0.0, 0.0)));
  EXPECT_TRUE(std::is_lt(Compare(std::numeric_limits<double>::infinity(), -kNan)));
  EXPECT_TRUE(std::is_lt(Compare("z", "é")));
  EXPECT_EQ(PartitionKey({kNan}), PartitionKey({-kNan}));
  EXPECT_NE(PartitionKey({0.0}), PartitionKey({-0.0}));
  EXPECT_NE(PartitionKey({"ab", "c"}), PartitionKey({"a", "bc"}));
}

TEST(Transforms, HashAsTheSpecSays) {
  const std::vector<std::tuple<std::string, std::string, int32_t>> cases = {
      {"int", "34", 2017239379},
      {"long", "34", 2017239379},
      {"decimal(9, 2)", "14.20", -500754589},
      {"date", "2017-11-16", -653330422},
      {"time", "22:31:08", -662762989},
      {"timestamp", "2017-11-16T22:31:08", -2047944441},
      {"timestamptz", "2017-11-16T14:31:08.000001-08:00", -1207196810},
      {"timestamp_ns", "2017-11-16T22:31:08.000001001", -1207196810},
      {"string", "iceberg", 1210000089},
      {"uuid", "f79c3e09-677c-4bbd-a479-3f349cb785e7", 1488055340},
      {"binary", "00010203", -188683207},
  };
  for (const auto& [type, text, hash] : cases) {
    EXPECT_EQ(Transformed("bucket[2147483647]", type, text), std::to_string(hash & 0x7FFF'FFFF)) << type;
  }
}

TEST(Transforms, RoundDownBefore1970) {
  for (const std::string_view type : {"timestamp", "timestamptz_ns"}) {
    for (const std::string_view unit : {"year", "month", "hour"}) {
      EXPECT_EQ(Transformed(unit, type, "1969-12-31T23:59:59.999999"), "-1");
      EXPECT_EQ(Transformed(unit, type, "1970-01-01T00:00:00"), "0");
    }
    EXPECT_EQ(Transformed("day", type, "1969-12-31T00:00:00.999999"), "1969-12-31");
  }
  EXPECT_EQ(Transformed("month", "date", "1968-12-31"), "-13");
}

TEST(Transforms, Truncate) {
  EXPECT_EQ(Transformed("truncate[10]", "int", "-1"), "-10");
  EXPECT_EQ(Transformed("truncate[10]", "int", "-2147483648"), "2147483646");
  EXPECT_EQ(Transformed("truncate[50]", "decimal(9, 2)", "10.65"), "10.50");
  EXPECT_EQ(Transformed("truncate[2]", "string", "é😀x"), "é😀");
  EXPECT_EQ(Transformed("truncate[1]", "binary", "c3a9"), "c3");
  ExpectError([] { Transformed("bucket[0]", "int", "1"); }, "cannot apply the transform 'bucket[0]'");
}

TEST(Partitions, MakeSafeFolderNames) {
  const Schema schema{.fields = ParseColumnList("s STRING, ts TIMESTAMP").fields};
  const PartitionSpec spec = BindPartitionTerms(ParsePartitionTerms("s, hour(ts)"), schema);
  const auto path = [&](const Partition& values) { return PartitionPath(spec, PartitionType(spec, schema), values); };
  EXPECT_EQ(path({"../a b", int64_t{-1}}), "s=..%2Fa+b/ts_hour=1969-12-31-23");
  EXPECT_LT(path({std::string(999, '\x80'), {}}).size(), 255);
}

TEST(Schemas, FindAndSelectFields) {
  Schema schema{.fields = ParseColumnList("`a.b` INT, a ROW<b INT, c INT, l ARRAY<INT>>, xy INT, z INT").fields};
  schema.fields.back().name = "XY";
  EXPECT_EQ(schema.FindField("a.b")->id, 1);
  EXPECT_EQ(schema.NameOf(schema.FindField(" A.L.element ")->id), "a.l.element");
  EXPECT_EQ(schema.FindField("XY")->id, 4);
  EXPECT_EQ(schema.FindField("Xy"), nullptr);
  EXPECT_EQ(ToString(StructType(SelectFields(schema, {3, 6}).fields)), "struct<a: struct<c: int>, xy: int>");
  EXPECT_EQ(SanitizeName("9a.b😀"), "_9a_x2Eb_xD83D_xDE00");
}

}  // namespace
}  // namespace calve
