#include <gmock/gmock.h>

#include <atomic>

#include "catalog/catalog_fixture.h"

namespace calve {
namespace {

using testing::ElementsAre;
using testing::EndsWith;
using testing::IsEmpty;

class CatalogContract : public CatalogFixture, public testing::WithParamInterface<std::string> {
 protected:
  std::shared_ptr<Catalog> catalog = Open(GetParam());
};

INSTANTIATE_TEST_SUITE_P(All, CatalogContract, testing::Values("sql", "hadoop"), [](const auto& p) { return p.param; });

TEST_P(CatalogContract, LookingCreatesNothing) {
  EXPECT_THAT(catalog->ListNamespaces({}), IsEmpty());
  EXPECT_FALSE(catalog->Load(events, nullptr));
  EXPECT_FALSE(catalog->DropTable(events));
  EXPECT_FALSE(catalog->DropNamespace({"demo"}));
  EXPECT_EQ(catalog->SiteFor(events).location, "file://" + warehouse + "/demo/events");
  EXPECT_EQ(FailureOf([&] { catalog->ListTables({"demo"}); }), ErrorKind::kNotFound);
  EXPECT_EQ(FailureOf([&] { Set(*catalog, events, "a"); }), ErrorKind::kNotFound);
  EXPECT_FALSE(disk->Stat(warehouse));
}

TEST_P(CatalogContract, NamespacesNestAndMustBeEmptyToGo) {
  EXPECT_TRUE(catalog->CreateNamespace({"a_"}));
  EXPECT_TRUE(catalog->CreateNamespace({"ab", "c"}));
  EXPECT_FALSE(catalog->CreateNamespace({"ab", "c"}));
  EXPECT_THAT(catalog->ListNamespaces({}), ElementsAre(Namespace{"a_"}, Namespace{"ab"}));
  EXPECT_THAT(catalog->ListNamespaces({"ab"}), ElementsAre(Namespace{"ab", "c"}));
  EXPECT_THAT(catalog->ListNamespaces({"a_"}), IsEmpty());
  EXPECT_EQ(FailureOf([&] { catalog->ListNamespaces({"AB"}); }), ErrorKind::kNotFound);
  EXPECT_EQ(FailureOf([&] { catalog->DropNamespace({"ab"}); }), ErrorKind::kConflict);

  const TableName table{.space = {"a_"}, .name = "t"};
  Create(*catalog, table);
  EXPECT_EQ(FailureOf([&] { catalog->DropNamespace({"a_"}); }), ErrorKind::kConflict);
  EXPECT_TRUE(catalog->DropTable(table));
  EXPECT_TRUE(catalog->DropNamespace({"a_"}));
  EXPECT_FALSE(catalog->DropNamespace({"a_"}));
}

TEST_P(CatalogContract, ATableIsCreatedOnceAndSeenByOthers) {
  const CommitResult created = Create(*catalog, events);
  ASSERT_EQ(created.outcome, Outcome::kApplied);
  EXPECT_EQ(Create(*catalog, events).outcome, Outcome::kRejected);
  const auto other = Open(GetParam());
  EXPECT_EQ(Current(*other, events).metadata->uuid, created.table.metadata->uuid);
  EXPECT_THAT(other->ListTables({"demo"}), ElementsAre(events));
  EXPECT_THAT(other->ListNamespaces({"demo"}), IsEmpty());
  EXPECT_EQ(CountMetadataFiles(), 1);
}

TEST_P(CatalogContract, ACommitBuildsOnTheCurrentVersionNotTheKnownOne) {
  const TableVersion first = Create(*catalog, events).table;
  const TableVersion second = Set(*catalog, events, "a").table;
  const TableVersion third = Set(*catalog, events, "b", &first).table;
  EXPECT_TRUE(third.metadata->properties.contains("a"));
  EXPECT_EQ(third.metadata->metadata_log.back().location, second.metadata_location);
}

TEST_P(CatalogContract, AReplacedTableIsNotMistakenForTheKnownOne) {
  const TableVersion old = Create(*catalog, events).table;
  EXPECT_TRUE(catalog->DropTable(events));
  EXPECT_FALSE(catalog->Load(events, &old));
  ASSERT_EQ(Create(*catalog, events).outcome, Outcome::kApplied);
  const CommitRequest request{.requirements = {require::Uuid{old.metadata->uuid}},
                              .updates = {update::SetProperties{{{"a", "b"}}}}};
  EXPECT_EQ(catalog->Commit(events, request, &old).outcome, Outcome::kRejected);
}

TEST_P(CatalogContract, NamesStayInsideTheWarehouseAndOutOfOtherTables) {
  for (const std::string& part : std::vector<std::string>{"..", ".", "", "a/b", "a\nb", std::string(256, 'x')}) {
    EXPECT_EQ(FailureOf([&] { catalog->SiteFor({.space = {"demo"}, .name = part}); }), ErrorKind::kUsage) << part;
    EXPECT_EQ(FailureOf([&] { catalog->SiteFor({.space = {part}, .name = "t"}); }), ErrorKind::kUsage) << part;
  }
  const TableName odd{.space = {"it's; --"}, .name = "100% é.t"};
  Create(*catalog, odd);
  EXPECT_THAT(catalog->ListTables(odd.space), ElementsAre(odd));

  Create(*catalog, {.space = {"a", "b"}, .name = "c"});
  EXPECT_EQ(FailureOf([&] { catalog->SiteFor({.space = {"a"}, .name = "b"}); }), ErrorKind::kUsage);
  EXPECT_EQ(FailureOf([&] { catalog->SiteFor({.space = {"a", "b", "c"}, .name = "data"}); }), ErrorKind::kUsage);
}

TEST_P(CatalogContract, RenameMovesTheNameOrIsRefused) {
  const TableVersion table = Create(*catalog, events).table;
  const TableName renamed{.space = {"demo"}, .name = "renamed"};
  if (GetParam() == "hadoop") {
    EXPECT_EQ(FailureOf([&] { catalog->RenameTable(events, renamed); }), ErrorKind::kUsage);
    return;
  }
  catalog->RenameTable(events, renamed);
  EXPECT_THAT(catalog->ListTables({"demo"}), ElementsAre(renamed));
  EXPECT_EQ(Current(*catalog, renamed).metadata_location, table.metadata_location);
  EXPECT_EQ(FailureOf([&] { catalog->RenameTable(renamed, renamed); }), ErrorKind::kAlreadyExists);
  EXPECT_EQ(FailureOf([&] { catalog->RenameTable(events, events); }), ErrorKind::kNotFound);
}

TEST_P(CatalogContract, RegisterAdoptsAMetadataFile) {
  const TableVersion table = Create(*catalog, events).table;
  const TableName copy{.space = {"demo"}, .name = "copy"};
  EXPECT_EQ(FailureOf([&] { catalog->RegisterTable(copy, warehouse + "/none.metadata.json"); }), ErrorKind::kNotFound);
  catalog->RegisterTable(copy, table.metadata_location);
  EXPECT_EQ(Set(*catalog, copy, "a").table.metadata->uuid, table.metadata->uuid);
  EXPECT_EQ(FailureOf([&] { catalog->RegisterTable(copy, table.metadata_location); }), ErrorKind::kAlreadyExists);
}

TEST_P(CatalogContract, OldMetadataFilesGoAndGzipIsNamed) {
  Create(*catalog, events,
         {{"write.metadata.compression-codec", "gzip"},
          {"write.metadata.previous-versions-max", "2"},
          {"write.metadata.delete-after-commit.enabled", "true"}});
  for (const char* key : {"a", "b", "c", "d", "e"}) Set(*catalog, events, key);
  const std::string location = Current(*catalog, events).metadata_location;
  EXPECT_THAT(location, EndsWith(".gz.metadata.json"));
  EXPECT_TRUE(disk->ReadFile({.location = location}).starts_with("\x1f\x8b"));
  EXPECT_EQ(CountMetadataFiles(), 3);
  EXPECT_TRUE(LoadFromPath(disk, warehouse + "/demo/events").metadata->properties.contains("e"));
}

// Each writer has its own connection, and they start before the warehouse exists.
TEST_P(CatalogContract, RacingWritersLoseNoCommitAndLeaveNoFile) {
  constexpr int kWriters = 4;
  constexpr int kCommits = 10;
  std::atomic<int> creations = 0;
  runtime.executor->ParallelFor(kWriters, [&](size_t writer) {
    const auto own = Open(GetParam());
    own->CreateNamespace(events.space);
    if (Create(*own, events).outcome == Outcome::kApplied) ++creations;
    for (int done = 0; done < kCommits;) {
      const Outcome outcome = Set(*own, events, Format("race.{}.{}", writer, done)).outcome;
      ASSERT_NE(outcome, Outcome::kUnknown);
      if (outcome == Outcome::kApplied) ++done;
    }
  });
  EXPECT_EQ(creations, 1);
  const Properties properties = Current(*catalog, events).metadata->properties;
  EXPECT_EQ(std::ranges::count_if(properties, [](auto& entry) { return entry.first.starts_with("race."); }),
            kWriters * kCommits);
  EXPECT_EQ(CountMetadataFiles(), 1 + (kWriters * kCommits));
}

}  // namespace
}  // namespace calve
