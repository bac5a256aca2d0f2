#include "spec/ddl.h"

#include <gmock/gmock.h>

#include "base/error.h"
#include "spec/name_mapping.h"
#include "spec/properties.h"

namespace calve {
namespace {

void ExpectRefusalSaying(const std::function<void()>& work, const std::string& text) {
  EXPECT_THAT(work, testing::ThrowsMessage<Error>(testing::HasSubstr(text)));
}

Schema DeclaredSchema(std::string_view columns) { return {.fields = ParseColumnList(columns).fields}; }

TEST(Ddl, ReadsTheTypeNamesOfEachDialect) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"BigInt", "long"},
      {"DOUBLE PRECISION", "double"},
      {"numeric(9)", "decimal(9, 0)"},
      {"VARCHAR(20)", "string"},
      {"BINARY(4)", "fixed[4]"},
      {"VARBINARY(4)", "binary"},
      {"TIMESTAMP(3) WITH LOCAL TIME ZONE", "timestamptz"},
      {"TIMESTAMP(9)", "timestamp_ns"},
      {"TIMESTAMP_LTZ(9)", "timestamptz_ns"},
      {"INT[] ARRAY", "list<list<int>>"},
      {"MAP(TEXT, STRUCT(a INT))", "map<string, struct<a: int>>"},
      {"ROW<a ARRAY<UUID NOT NULL>>", "struct<a: list<uuid>>"},
  };
  for (const auto& [spelling, name] : cases) {
    EXPECT_EQ(ToString(ParseTypeName(spelling)), name);
    EXPECT_EQ(ToString(ParseTypeName(name)), name);
  }
}

TEST(Ddl, NumbersColumnsBeforeTheirChildren) {
  const ColumnList columns = ParseColumnList("`a b` ROW<x JSON> COMMENT 'it''s', \"c\" JSON NOT NULL, d JSON[]");
  EXPECT_EQ(columns.fields[0].name, "a b");
  EXPECT_EQ(columns.fields[0].doc, "it's");
  EXPECT_FALSE(columns.fields[0].required);
  EXPECT_TRUE(columns.fields[1].required);
  EXPECT_THAT(columns.json_fields, testing::ElementsAre(2, 4, 5));
}

TEST(Ddl, ShowsThePlaceOfAFault) {
  std::string lists = "a INT";
  std::string structs;
  for (int i = 0; i < 100'000; ++i) {
    lists += "[]";
    structs += "a ROW<";
  }
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"é INT, b BIGNT", "no type 'BIGNT' at character 10"},
      {"a INT,", "expected a column name at the end"},
      {"a INT b INT", "did not expect 'b'"},
      {"a INT, A INT", "declared twice"},
      {"a DECIMAL", "precision and scale"},
      {"a DECIMAL(5, 6)", "a scale from 0 to 5"},
      {"`a INT", "not closed"},
      {lists, "--max-nesting"},
      {structs, "--max-nesting"},
  };
  for (const auto& bad : cases) ExpectRefusalSaying([&] { ParseColumnList(bad.first); }, bad.second);
}

TEST(Ddl, BindsAndDescribesPartitioning) {
  const Schema schema = DeclaredSchema("id BIGINT, ts TIMESTAMPTZ, at ROW<`zip code` STRING>, day STRING");
  const PartitionSpec spec =
      BindPartitionTerms(ParsePartitionTerms("DAYS(ts), bucket(ID, 16), truncate(2, at.\"zip code\"), day"), schema);
  EXPECT_EQ(DescribePartitioning(spec, schema), "day(ts), bucket(16, id), truncate(2, at.`zip code`), day");
  EXPECT_EQ(spec.fields[0].name, "ts_day");
  EXPECT_EQ(spec.fields[1].name, "id_bucket");
  EXPECT_EQ(spec.fields[3].field_id, 1003);
}

TEST(Ddl, RefusesPartitioningThatCannotWork) {
  const Schema schema = DeclaredSchema("id BIGINT, ts TIMESTAMP, ts_hour INT, tags INT[]");
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"nope", "no column 'nope'"},    {"day(id)", "of type long"},
      {"bucket(0, id)", "from 1 to"},  {"bucket(id)", "expected a number"},
      {"week(ts)", "expected year"},   {"hour(ts)", "named 'ts_hour'"},
      {"id, id", "repeats"},           {"year(ts), month(ts)", "repeats"},
      {"tags.element", "many values"},
  };
  for (const auto& bad : cases) {
    ExpectRefusalSaying([&] { BindPartitionTerms(ParsePartitionTerms(bad.first), schema); }, bad.second);
  }
}

TEST(NameMappings, KeepOldNamesUnlessAnotherFieldTakesThem) {
  const NameMapping old = NameMappingFromJson(R"([{"field-id": 1, "names": ["x", "b"]}, {"names": ["skipped"]}])");
  const NameMapping updated = UpdateNameMapping(old, DeclaredSchema("a INT, b INT[]"));
  EXPECT_EQ(NameMappingToJson(updated),
            R"([{"field-id":1,"names":["x","a"]},{"names":["skipped"]},)"
            R"({"field-id":2,"names":["b"],"fields":[{"field-id":3,"names":["element"]}]}])");
  EXPECT_EQ(FindMapped(updated, "b"), &updated[2]);
  ExpectRefusalSaying([] { NameMappingFromJson(R"([{"names": [1]}])"); }, "schema.name-mapping.default");
}

TEST(PropertyValues, AreCheckedAndMasked) {
  const Properties properties = {{"n", "12x"},
                                 {"s3.secret-access-key", "hush"},
                                 {"uri", "postgresql://me:hu/s@h@db:5432/x?password=hush&ssl=true"},
                                 {"plain", "http://db:8181/a"}};
  ExpectRefusalSaying([&] { GetInteger(properties, "n", 0); }, "property n");
  ExpectRefusalSaying([&] { GetBoolean(properties, "n", false); }, "true or false");
  EXPECT_EQ(Redacted(properties), (Properties{{"n", "12x"},
                                              {"s3.secret-access-key", "***"},
                                              {"uri", "postgresql://me:***@db:5432/x?password=***&ssl=true"},
                                              {"plain", "http://db:8181/a"}}));
}

}  // namespace
}  // namespace calve
