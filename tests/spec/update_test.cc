#include "avro/refusal.h"
#include "spec/sample_table.h"

namespace calve {
namespace {

std::vector<std::pair<int64_t, SnapshotId>> SnapshotLogOf(const TableMetadata& table) {
  std::vector<std::pair<int64_t, SnapshotId>> log;
  log.reserve(table.snapshot_log.size());
  for (const auto& [timestamp_ms, id] : table.snapshot_log) log.emplace_back(timestamp_ms, id);
  return log;
}

TEST(Updates, ReuseTheIdsOfEqualParts) {
  const TableMetadata base = SampleTable(2);
  EXPECT_EQ(base.properties, (Properties{{"write.parquet.compression-codec", "zstd"}}));
  Schema wider = base.schema();
  wider.fields.push_back({.id = 9, .name = "new", .type = Primitive(TypeId::kLong)});
  const TableMetadata next = Updated(
      base, {update::AddSchema{wider}, update::SetCurrentSchema{}, update::AddSpec{}, update::SetDefaultSpec{}});
  EXPECT_EQ(std::pair(next.current_schema_id, next.default_spec_id), std::pair(1, 1));
  const TableMetadata back = Updated(next, {update::AddSchema{base.schema()}, update::SetCurrentSchema{},
                                            update::AddSpec{base.spec()}, update::SetDefaultSpec{}});
  EXPECT_EQ(std::pair(back.current_schema_id, back.default_spec_id), std::pair(0, 0));
  EXPECT_EQ(back.last_column_id, 9);
}

TEST(Updates, KeepTheSnapshotLogInOrderAndWithoutGaps) {
  using testing::ElementsAre;
  using testing::Pair;
  TableMetadata table = Appended(Appended(SampleTable(1), 1, 5000), 2, 2000);
  table = Updated(table, {NextSnapshot(table, 3, 6000), MoveMain(3), NextSnapshot(table, 4, 7000), MoveMain(4)});
  table = Updated(table, {MoveMain(1)}, 8000);
  EXPECT_THAT(SnapshotLogOf(table), ElementsAre(Pair(5000, 1), Pair(5000, 2), Pair(7000, 4), Pair(8000, 1)));
  table = Updated(table, {update::RemoveSnapshots{{2}}});
  EXPECT_THAT(SnapshotLogOf(table), ElementsAre(Pair(7000, 4), Pair(8000, 1)));
  EXPECT_EQ(table.last_updated_ms, 8000);
}

TEST(Updates, CallAStaleSnapshotAConflict) {
  const TableMetadata base = SampleTable(3);
  TableMetadata ahead = Appended(base, 1);
  ExpectError([&] { Updated(ahead, {NextSnapshot(base, 2)}); }, "sequence number 1", ErrorKind::kConflict);
  ahead.last_sequence_number = 0;
  ExpectError([&] { Updated(ahead, {NextSnapshot(base, 2)}); }, "row ids", ErrorKind::kConflict);
}

TEST(Updates, RefuseWhatWouldBreakTheSpec) {
  const TableMetadata table = Appended(SampleTable(2), 1);
  const auto schema = [](std::string_view columns, std::vector<FieldId> key = {}) {
    return update::AddSchema{{.fields = ParseColumnList(columns).fields, .identifier_field_ids = std::move(key)}};
  };
  const std::vector<std::pair<std::vector<Update>, std::string>> cases = {
      {{update::UpgradeFormatVersion{1}}, "cannot go back"},
      {{update::UpgradeFormatVersion{4}}, "format version 4"},
      {{update::AssignUuid{"other"}}, "cannot change"},
      {{update::SetCurrentSchema{}}, "has added none"},
      {{update::SetDefaultSpec{5}}, "no partition spec 5"},
      {{schema("t TIMESTAMP(9)")}, "needs format version 3"},
      {{schema("id INT", {1})}, "it may be null"},
      {{schema("id INT"), update::SetCurrentSchema{}}, "partition field 'ts_day' needs the column"},
      {{update::AddSortOrder{{.fields = {{.source_id = 4}}}}}, "inside a list or map"},
      {{NextSnapshot(table, 1)}, "is taken"},
      {{MoveMain(2)}, "which the table lacks"},
      {{update::RemoveSnapshots{{1}}}, "which the table lacks"},
      {{update::SetProperties{{{"uuid", "x"}}}}, "reserved"},
  };
  for (const auto& refused : cases) ExpectError([&] { Updated(table, refused.first); }, refused.second);
}

TEST(Updates, CapTheMetadataLog) {
  const TableMetadata base = SampleTable(2);
  TableMetadata next = Updated(base, {update::SetProperties{{{"write.metadata.previous-versions-max", "2"}}}});
  EXPECT_THAT(LogPreviousMetadata(next, base, "a"), testing::IsEmpty());
  EXPECT_THAT(LogPreviousMetadata(next, base, "b"), testing::IsEmpty());
  EXPECT_THAT(LogPreviousMetadata(next, base, "c"), testing::ElementsAre("a"));
  EXPECT_EQ(next.metadata_log.front().location, "b");
}

TEST(Requirements, SayWhatHasChanged) {
  const TableMetadata table = Appended(SampleTable(2), 1);
  const std::vector<Requirement> met = {require::Uuid{table.uuid},   require::RefAt{"main", 1},
                                        require::RefAt{"b"},         require::LastFieldId{5},
                                        require::CurrentSchemaId{0}, require::LastPartitionId{1001},
                                        require::DefaultSpecId{0},   require::DefaultSortOrderId{0}};
  EXPECT_EQ(FindUnmet(met, &table), std::nullopt);
  EXPECT_EQ(FindUnmet(met, nullptr), "the table does not exist");
  const std::vector<std::pair<Requirement, std::string>> unmet = {
      {require::Absent{}, "already exists"},
      {require::Uuid{"x"}, "replaced"},
      {require::RefAt{"main", 2}, "moved from snapshot 2 to 1"},
      {require::RefAt{"main"}, "has been created"},
      {require::RefAt{"b", 1}, "no longer exists"},
      {require::LastFieldId{4}, "from 4 to 5"}};
  for (const auto& [requirement, words] : unmet) {
    EXPECT_THAT(FindUnmet({&requirement, 1}, &table).value_or(""), testing::HasSubstr(words));
  }
}

}  // namespace
}  // namespace calve
