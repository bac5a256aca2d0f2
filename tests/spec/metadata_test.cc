#include "avro/refusal.h"
#include "spec/sample_table.h"

namespace calve {
namespace {

using testing::HasSubstr;
using testing::Not;

std::string Replaced(std::string text, std::string_view from, std::string_view to) {
  return text.replace(text.find(from), from.size(), to);
}

TEST(MetadataJson, ReadsBackEachVersion) {
  for (const int version : {1, 2, 3}) {
    const TableMetadata table =
        Updated(Appended(Appended(SampleTable(version), 9'007'199'254'740'993), 2),
                {update::SetProperties{{{"k", "\"é\\\n"}}},
                 update::AddSortOrder{{.fields = {{.source_id = 1, .ascending = false}}}},
                 update::SetSnapshotRef{"t", {.snapshot_id = 2, .is_tag = true, .max_ref_age_ms = 5}},
                 update::SetStatistics{{.snapshot_id = 2, .location = "/s", .blobs = {{.type = "b", .fields = {1}}}}}});
    const std::string json = SerializeTableMetadata(table);
    const TableMetadata read = ParseTableMetadata(SerializeTableMetadata(table, true), "m.json");
    EXPECT_EQ(SerializeTableMetadata(read), json);
    EXPECT_EQ(read.ParentOf(*read.Head())->id, 9'007'199'254'740'993);
    EXPECT_EQ(read.properties, table.properties);
    EXPECT_EQ(read.refs, table.refs);
    EXPECT_TRUE(read.schema().SameColumns(table.schema()));
    EXPECT_EQ(json.contains(R"("partition-spec":)"), version == 1);
    EXPECT_EQ(json.contains(R"("last-sequence-number":2)"), version > 1);
    EXPECT_EQ(json.contains(R"("next-row-id":20)"), version == 3);
    EXPECT_THAT(json, Not(HasSubstr(":null")));
  }
}

TEST(MetadataJson, FillsInWhatEarlyTablesLack) {
  const TableMetadata table = ParseTableMetadata(R"json({"format-version":1,"location":"/t","last-updated-ms":1,
      "last-column-id":1,"schema":{"type":"struct","fields":[{"id":1,"name":"d","required":false,"type":"decimal(9,2)"}]},
      "partition-spec":[{"name":"a","transform":"identity","source-id":1},{"name":"z","transform":"zorder","source-id":8}],
      "current-snapshot-id":4,"snapshots":[{"snapshot-id":4,"timestamp-ms":1,"manifests":["/m.avro"]}]})json",
                                                 "m.json");
  EXPECT_EQ(table.last_partition_id, 1001);
  EXPECT_EQ(ToString(StructType(table.PartitionTypeOf(table.spec()))), "struct<a: decimal(9, 2), z: unknown>");
  EXPECT_TRUE(table.sort_order().fields.empty());
  EXPECT_THAT(table.Head()->inline_manifests, testing::ElementsAre("/m.avro"));
  EXPECT_THAT(SerializeTableMetadata(table), HasSubstr(R"("transform":"zorder")"));
  ExpectError([&] { CommittedManifest(table, {}); }, "the transform 'zorder' is not supported");
}

TEST(MetadataJson, ReadsUnsignedSnapshotIds) {
  std::string json = SerializeTableMetadata(Appended(SampleTable(2), -2));
  while (json.contains(":-2")) json = Replaced(json, ":-2", ":18446744073709551614");
  EXPECT_EQ(ParseTableMetadata(json, "m.json").Head()->id, -2);
}

TEST(MetadataJson, KeepsTypesAndDefaultsAsJavaSpellsThem) {
  const std::string json =
      R"json({"type":"struct","schema-id":3,"fields":[)json"
      R"json({"id":1,"name":"f","required":true,"type":"double","doc":"d","initial-default":1.0,"write-default":-0.5},)json"
      R"json({"id":2,"name":"d","required":false,"type":"decimal(9, 2)","write-default":"1.50"},)json"
      R"json({"id":3,"name":"g","required":false,"type":"geography(OGC:CRS84, karney)"},)json"
      R"json({"id":4,"name":"s","required":false,"type":{"type":"struct","fields":[]},"initial-default":{}}]})json";
  EXPECT_EQ(SchemaToJson(SchemaFromJson(json)), json);
}

TEST(MetadataJson, NamesTheFileAndTheFault) {
  const std::string json = SerializeTableMetadata(Appended(Appended(SampleTable(2), 1), 2));
  const std::vector<std::array<std::string, 3>> cases = {
      {R"("format-version":2)", R"("format-version":4)", "m.json: format version 4 is not supported"},
      {R"("location")", R"("place")", "m.json: the key 'location' is missing"},
      {R"("type":"int")", R"("type":"tiny")", "schemas[0].fields[0].type: 'tiny' is not a type"},
      {R"("id":2)", R"("id":1)", "two columns have the field id 1"},
      {R"("sequence-number":2)", R"("sequence-number":"2")", "snapshots[1].sequence-number: expected an integer"},
      {R"("sequence-number":2)", R"("sequence-number":3)", "last-sequence-number is 2"},
      {R"("current-snapshot-id":2)", R"("current-snapshot-id":1)", "main is at 2"},
      {R"("sequence-number":1)", R"("parent-snapshot-id":2)", "is its own ancestor"},
      {R"("statistics":[])", R"("x":)" + std::string(9999, '[') + std::string(9999, ']'), "--max-nesting"},
  };
  for (const auto& change : cases) {
    ExpectError([&] { ParseTableMetadata(Replaced(json, change[0], change[1]), "m.json"); }, change[2]);
  }
  ExpectError([] { ParseTableMetadata("", "m.json"); }, "m.json: not valid JSON");
}

TEST(MetadataJson, RefusesToWriteWhatNoOneCouldRead) {
  const TableMetadata table = Updated(SampleTable(2), {update::SetProperties{{{"k", "\xFF"}}}});
  ExpectError([&] { SerializeTableMetadata(table); }, "not UTF-8");
}

}  // namespace
}  // namespace calve
