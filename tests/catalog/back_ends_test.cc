#include <gmock/gmock.h>
#include <sys/resource.h>

#include <csignal>

#include "catalog/catalog_fixture.h"
#include "catalog/hadoop/hadoop_catalog.h"
#include "catalog/sql/sqlite.h"

namespace calve {
namespace {

using SqlCatalogTest = CatalogFixture;

TEST_F(SqlCatalogTest, LeavesADatabaseWithoutTheTypeColumnAsItIs) {
  Open("sql")->CreateNamespace({"demo"});
  Sqlite other(database, false);
  other.Run("ALTER TABLE iceberg_tables DROP COLUMN iceberg_type", {});
  const auto catalog = Open("sql");
  const TableVersion first = Create(*catalog, events).table;
  EXPECT_EQ(Set(*catalog, events, "a").outcome, Outcome::kApplied);
  EXPECT_EQ(other.Run("SELECT * FROM iceberg_tables", {}).rows.at(0).at("previous_metadata_location"),
            first.metadata_location);
  EXPECT_EQ(other.Run("SELECT name FROM pragma_table_info('iceberg_tables')", {}).rows.size(), 5);
}

TEST_F(SqlCatalogTest, AViewIsNoTableButHoldsItsName) {
  const auto catalog = Open("sql");
  Create(*catalog, events);
  Sqlite(database, false).Run("UPDATE iceberg_tables SET iceberg_type = 'VIEW'", {});
  EXPECT_THAT(catalog->ListTables({"demo"}), testing::IsEmpty());
  EXPECT_FALSE(catalog->DropTable(events));
  EXPECT_EQ(FailureOf([&] { Create(*catalog, events); }), ErrorKind::kAlreadyExists);
  EXPECT_EQ(CountMetadataFiles(), 1);
}

TEST_F(SqlCatalogTest, ADiskThatRefusesTheSwapLeavesNoMetadataFile) {
  const auto catalog = Open("sql");
  const TableVersion first = Create(*catalog, events).table;
  // Room for the metadata file, but not for a page of the journal.
  rlimit usual{};
  ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &usual), 0);
  const rlimit tight{.rlim_cur = 3000, .rlim_max = usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &tight);
  const auto failure = FailureOf([&] { Set(*catalog, events, "a"); });
  setrlimit(RLIMIT_FSIZE, &usual);
  std::ignore = std::signal(SIGXFSZ, handler);

  EXPECT_EQ(failure, ErrorKind::kIo);
  EXPECT_EQ(CountMetadataFiles(), 1);
  EXPECT_EQ(Current(*catalog, events).metadata_location, first.metadata_location);
  EXPECT_EQ(Set(*catalog, events, "a").outcome, Outcome::kApplied);
}

TEST_F(SqlCatalogTest, AKnownVersionIsNotReadAgainAndAMissingOneIsDamage) {
  const auto catalog = Open("sql");
  const TableVersion known = Create(*catalog, events, {{"write.metadata.path", warehouse + "/elsewhere"}}).table;
  EXPECT_THAT(known.metadata_location, testing::StartsWith(warehouse + "/elsewhere/00000-"));
  disk->Delete({&known.metadata_location, 1});
  EXPECT_EQ(catalog->Load(events, &known).value_or(TableVersion()).metadata, known.metadata);
  EXPECT_EQ(FailureOf([&] { catalog->Load(events, nullptr); }), ErrorKind::kInvalid);
}

TEST_F(SqlCatalogTest, AFileThatIsNoDatabaseIsRefused) {
  disk->WriteFile(database, std::string(1000, 'x'));
  EXPECT_EQ(FailureOf([&] { Open("sql")->ListNamespaces({}); }), ErrorKind::kInvalid);
}

// The local disk, with a hook around the step that commits.
class HookedDisk final : public Storage {
 public:
  bool CreateIfAbsent(const std::string& location, std::string_view bytes) override {
    before();
    const bool created = disk_->CreateIfAbsent(location, bytes);
    after();
    return created;
  }
  std::unique_ptr<InputFile> Open(const FileRef& file) override { return disk_->Open(file); }
  std::unique_ptr<OutputFile> Create(const std::string& location) override { return disk_->Create(location); }
  void Replace(const std::string& location, std::string_view bytes) override { disk_->Replace(location, bytes); }
  std::optional<FileInfo> Stat(const std::string& location) override { return disk_->Stat(location); }
  std::vector<FileInfo> List(const std::string& folder) override { return disk_->List(folder); }
  void Delete(std::span<const std::string> locations) override { disk_->Delete(locations); }
  void CreateFolder(const std::string& folder) override { disk_->CreateFolder(folder); }
  void DeleteEmptyFolders(const std::string& folder) override { disk_->DeleteEmptyFolders(folder); }
  std::string Canonical(const std::string& location) override { return disk_->Canonical(location); }

  std::function<void()> before = [] {};
  std::function<void()> after = [] {};

 private:
  std::shared_ptr<Storage> disk_ = LocalStorage();
};

class HadoopCatalogTest : public CatalogFixture {
 protected:
  std::shared_ptr<Catalog> catalog = Open("hadoop");
  std::shared_ptr<HookedDisk> hooks = std::make_shared<HookedDisk>();
  std::shared_ptr<Catalog> hooked = OpenHadoopCatalog(LocalLocation(warehouse), hooks, runtime);
  std::string hint = warehouse + "/demo/events/metadata/version-hint.text";
};

TEST_F(HadoopCatalogTest, AWriterLeftFarBehindIsNotToldThatItCommitted) {
  Create(*catalog, events,
         {{"write.metadata.previous-versions-max", "1"}, {"write.metadata.delete-after-commit.enabled", "true"}});
  hooks->before = [&] {
    for (const char* key : {"a", "b", "c", "d"}) Set(*catalog, events, key);
  };
  EXPECT_EQ(Set(*hooked, events, "late").outcome, Outcome::kUnknown);
  EXPECT_TRUE(Current(*catalog, events).metadata->properties.contains("d"));
  EXPECT_EQ(disk->ReadFile({.location = hint}), "5");
}

TEST_F(HadoopCatalogTest, AWriterOvertakenAfterItsCommitLeavesTheHintCurrent) {
  Create(*catalog, events);
  hooks->after = [&] { Set(*catalog, events, "next"); };
  EXPECT_EQ(Set(*hooked, events, "first").outcome, Outcome::kApplied);
  EXPECT_EQ(disk->ReadFile({.location = hint}), "3");
}

TEST_F(HadoopCatalogTest, AFailureIsDoubtOnlyOnceTheFileIsThere) {
  Create(*catalog, events);
  hooks->before = [] { Fail(ErrorKind::kIo, "no space"); };
  EXPECT_EQ(FailureOf([&] { Set(*hooked, events, "a"); }), ErrorKind::kIo);
  std::swap(hooks->before, hooks->after);
  EXPECT_EQ(Set(*hooked, events, "a").outcome, Outcome::kUnknown);
  EXPECT_EQ(CountMetadataFiles(), 2);
}

TEST_F(HadoopCatalogTest, AWrongHintHidesNoVersion) {
  Create(*catalog, events);
  Set(*catalog, events, "a");
  for (const char* text : {"1\n", "99", "", "-1", "nonsense", "9223372036854775807"}) {
    disk->Replace(hint, text);
    EXPECT_THAT(LoadFromPath(disk, warehouse + "/demo/events").metadata_location,
                testing::EndsWith("v2.metadata.json"));
  }
}

using LoadFromPathTest = CatalogFixture;

TEST_F(LoadFromPathTest, TakesAFileOrFollowsAHintThatNamesOne) {
  const auto catalog = Open("sql");
  const std::string first = Create(*catalog, events).table.metadata_location;
  Set(*catalog, events, "a");
  EXPECT_FALSE(LoadFromPath(disk, first).metadata->properties.contains("a"));
  const std::string_view name = FileNameOf(first);
  disk->Replace(warehouse + "/demo/events/metadata/version-hint.text", name.substr(0, name.find('.')));
  EXPECT_FALSE(LoadFromPath(disk, warehouse + "/demo/events").metadata->properties.contains("a"));
  EXPECT_EQ(FailureOf([&] { LoadFromPath(disk, warehouse + "/demo"); }), ErrorKind::kNotFound);
}

TEST_F(LoadFromPathTest, DoesNotShowADroppedTableInPlaceOfItsSuccessor) {
  const auto catalog = Open("sql");
  Create(*catalog, events);
  Set(*catalog, events, "a");
  catalog->DropTable(events);
  const std::string successor = LocalPath(Create(*catalog, events).table.metadata_location);
  std::filesystem::last_write_time(successor, std::filesystem::last_write_time(successor) + std::chrono::seconds(1));
  EXPECT_EQ(FailureOf([&] { LoadFromPath(disk, warehouse + "/demo/events"); }), ErrorKind::kInvalid);
}

TEST(TableNames, ReadBackAsTheyAreWritten) {
  const TableName name{.space = {"a-1", "b.c"}, .name = "d`\"e"};
  EXPECT_EQ(ParseTableName(R"(a-1.`b.c`."d`""e")"), name);
  EXPECT_EQ(ParseTableName(ToString(name)), name);
  for (const char* text : {"", "t", "a.", ".t", "a..t", "a.`t", "a.`t`x", "a.``", "a.t\n", "a.\xff"}) {
    EXPECT_EQ(FailureOf([&] { ParseTableName(text); }), ErrorKind::kUsage) << text;
  }
}

}  // namespace
}  // namespace calve
