#include "maintenance/expiry/expiry.h"

#include <deque>
#include <functional>
#include <set>
#include <string>
#include <utility>

#include "catalog/catalog_fixture.h"
#include "catalog/hadoop/hadoop_catalog.h"
#include "catalog/scripted_catalog.h"
#include "maintenance/check/check.h"
#include "maintenance/orphans/orphans.h"
#include "table/change/file_changes.h"
#include "table/change/ref_changes.h"
#include "table/change/table_changes.h"
#include "table/commit/live_files.h"
#include "table/commit/snapshot_builder.h"
#include "table/snapshot_files.h"

namespace calve {
namespace {

// Calls `before` with the name of each request.
class WatchedStorage final : public Storage {
 public:
  std::function<void(std::string_view)> before = [](std::string_view) {};

  std::unique_ptr<InputFile> Open(const FileRef& file) override { return For("open").Open(file); }
  std::unique_ptr<OutputFile> Create(const std::string& location) override { return For("create").Create(location); }
  bool CreateIfAbsent(const std::string& location, std::string_view bytes) override {
    return For("publish").CreateIfAbsent(location, bytes);
  }
  void Replace(const std::string& location, std::string_view bytes) override { For("put").Replace(location, bytes); }
  std::optional<FileInfo> Stat(const std::string& location) override { return For("stat").Stat(location); }
  std::vector<FileInfo> List(const std::string& folder) override { return For("list").List(folder); }
  void Delete(std::span<const std::string> locations) override { For("delete").Delete(locations); }
  void CreateFolder(const std::string& folder) override { disk_->CreateFolder(folder); }
  void DeleteEmptyFolders(const std::string& folder) override { disk_->DeleteEmptyFolders(folder); }
  std::string Canonical(const std::string& location) override { return disk_->Canonical(location); }

 private:
  Storage& For(std::string_view request) {
    before(request);
    return *disk_;
  }

  std::shared_ptr<Storage> disk_ = LocalStorage();
};

class Expiry : public CatalogFixture {
 protected:
  using Send = ScriptedCatalog::Send;

  Expiry() { StartTable("events"); }

  void StartTable(const std::string& name, int version = 2) {
    events.name = name;
    Meanwhile(CreateTable({.schema = {.fields = ParseColumnList("id BIGINT").fields},
                           .properties = {{"format-version", std::to_string(version)},
                                          {"calve.history.hourly-tags", "0"},
                                          {"calve.history.daily-tags", "0"},
                                          {"write.metadata.previous-versions-max", "2"},
                                          {"commit.retry.min-wait-ms", "0"},
                                          {"commit.manifest.min-count-to-merge", "4"}}}));
  }

  Table Load() const { return Table::Load(real, events, runtime); }

  Table Scripted(std::deque<ScriptedCatalog::Step> steps) const {
    const auto scripted = std::make_shared<ScriptedCatalog>(real);
    scripted->Script(std::move(steps));
    return Table::Load(scripted, events, runtime);
  }

  void Meanwhile(const Change& change) const {
    Table table = Table::LoadOrPlan(real, events, runtime);
    Commit(table, change);
  }

  std::string Path(const std::string& name) const {
    return Format("{}/demo/{}/data/{}.parquet", warehouse, events.name, name);
  }
  bool Exists(const std::string& name) const { return disk->Stat(Path(name)).has_value(); }

  Change Append(const std::string& name) const {
    disk->Replace(Path(name), "x");
    return AppendFiles({{.location = Path(name), .record_count = 1, .file_size = 1}});
  }

  // Leaves that file alone in the table.
  Change Overwrite(const std::string& name) const {
    disk->Replace(Path(name), "x");
    return [file = DataFile{.location = Path(name), .record_count = 1, .file_size = 1}](Attempt& attempt) {
      SnapshotBuilder snapshot(attempt);
      snapshot.Add({&file, 1});
      ForEachLiveFile(
          attempt, attempt.metadata().Head(), [](const ManifestFile&) { return true; },
          [&](const ManifestEntry& entry) { snapshot.Remove({&entry.file, 1}); });
      snapshot.Stage(Operation::kOverwrite);
    };
  }

  SnapshotId History(std::initializer_list<const char*> names) const {
    for (const char* name : names) Meanwhile(Overwrite(name));
    return Load().metadata().snapshots.front()->id;
  }

  ExpiryResult Expire(const ExpiryOptions& options) const {
    Table table = Load();
    return Expirer().Run(table, options);
  }

  // Also expects every file of every snapshot to exist.
  std::multiset<std::string> CurrentFiles() const {
    const Table table = Load();
    std::multiset<std::string> names;
    for (const auto& snapshot : table.metadata().snapshots) {
      for (const ManifestFile& manifest : LoadManifestList(*disk, table.metadata(), *snapshot)) {
        LoadManifest(*disk, table.metadata(), manifest, [&](const ManifestEntry& entry) {
          if (!entry.is_live()) return;
          EXPECT_TRUE(disk->Stat(entry.file.location)) << entry.file.location;
          const std::string_view name = FileNameOf(entry.file.location);
          if (snapshot.get() == table.metadata().Head()) names.emplace(name.substr(0, name.find('.')));
        });
      }
    }
    return names;
  }

  const ExpiryOptions with_grace{.retain_last = 1};
  const ExpiryOptions at_once{.retain_last = 1, .file_grace = Milliseconds(0)};
  std::shared_ptr<WatchedStorage> watched = std::make_shared<WatchedStorage>();
  std::shared_ptr<Catalog> real = OpenCatalogOn(watched, Config("sql"), runtime);
};

using Names = std::multiset<std::string>;

TEST_F(Expiry, ACommitInDoubtIsSettledThoughItsHistoryHasExpired) {
  for (const int number : {0, 1, 2, 3}) {
    const bool lands = number % 2 == 0;
    const std::string name = Format("t{}", number);
    StartTable(name, number < 2 ? 1 : 3);
    History({"first"});
    Table table = Scripted({[&](const Send& send) {
      if (lands) send();
      for (const char* other : {"-a", "-b", "-c"}) Meanwhile(Append(name + other));
      EXPECT_GE(Expire(with_grace).expired.size(), 3U);
      return CommitResult{.outcome = Outcome::kUnknown};
    }});
    Commit(table, Append(name));
    EXPECT_EQ(CurrentFiles().count(name), 1U);
  }
}

TEST_F(Expiry, ACheckThatItOvertakesFindsOnlyRealDamage) {
  History({"a", "b", "c"});
  const Table loaded_before = Load();
  Expire(at_once);
  ASSERT_FALSE(Exists("a"));
  EXPECT_EQ(CheckTable(loaded_before).damage(), 0);
  disk->Delete(std::vector{Path("c")});
  EXPECT_EQ(CheckTable(loaded_before).damage(), 1);
}

TEST_F(Expiry, ACheckOpensEachListAndManifestOnce) {
  for (const char* name : {"a", "b", "c"}) Meanwhile(Append(name));
  const Table table = Load();
  int opened = 0;
  watched->before = [&](std::string_view request) { opened += request == "open" ? 1 : 0; };
  EXPECT_EQ(CheckTable(table).manifests, 3);
  EXPECT_EQ(opened, 1 + 3 + 3);
  watched->before = [](std::string_view) {};
}

TEST_F(Expiry, ARollbackTagOrRegistrationAtAnyStepLosesNothing) {
  for (size_t kind = 0; kind < 3; ++kind) {
    for (int step = 0, steps = 1; step < steps; ++step) {
      SCOPED_TRACE(Format("kind {} at step {}", kind, step));
      StartTable(Format("t{}_{}", kind, step));
      const SnapshotId first = History({"a", "b"});
      const std::vector<Change> changes = {RollBack(first), CreateRef("keep", {.snapshot_id = first, .is_tag = true}),
                                           Append("a")};
      Table table = Load();
      steps = 0;
      watched->before = [&](std::string_view) {
        if (steps++ != step) return;
        EXPECT_EQ(FailureOf([&] { Meanwhile(changes[kind]); }).value_or(ErrorKind::kNotFound), ErrorKind::kNotFound);
      };
      Expirer().Run(table, with_grace);
      watched->before = [](std::string_view) {};
      Expire({.file_grace = Milliseconds(0)});
      EXPECT_FALSE(CurrentFiles().empty());
    }
  }
}

TEST_F(Expiry, AnExpiryThatLandsLateOrNeverDeletesNothingThatIsKept) {
  const SnapshotId first = History({"a", "b"});
  Send delayed;
  Table table = Scripted({[&](const Send& send) {
    delayed = send;
    return CommitResult{.outcome = Outcome::kUnknown};
  }});
  Expirer expirer;
  EXPECT_EQ(FailureOf([&] { expirer.Run(table, at_once); }), ErrorKind::kOutcomeUnknown);
  EXPECT_EQ(expirer.Run(table, {.file_grace = Milliseconds(0)}).deleted_files, 0);
  Meanwhile(RollBack(first));
  EXPECT_EQ(delayed().outcome, Outcome::kRejected);
  EXPECT_EQ(CurrentFiles(), Names{"a"});
}

TEST_F(Expiry, AFailureAtAnyStepLeavesTheTableWholeAndTheNextRunFinishes) {
  for (int step = 0;; ++step) {
    SCOPED_TRACE(step);
    StartTable(Format("t{}", step));
    History({"a", "b", "c"});
    Table table = Load();
    Expirer expirer;
    int left = step;
    watched->before = [&](std::string_view) {
      if (left-- <= 0) Fail(ErrorKind::kIo, "the disk has failed");
    };
    FailureOf([&] { expirer.Run(table, at_once); });
    watched->before = [](std::string_view) {};
    EXPECT_EQ(CurrentFiles(), Names{"c"});
    expirer.Run(table, at_once);
    EXPECT_EQ(CurrentFiles(), Names{"c"});
    EXPECT_FALSE(Exists("a") || Exists("b"));
    if (left >= 0) break;
  }
}

TEST_F(Expiry, AnOldFileThatIsCommittedDuringOrphanRemovalStays) {
  History({"a"});
  const Change late = Append("late");
  disk->Replace(Path("stray"), "x");
  disk->Replace(Format("{}/metadata/torn.metadata.json", Load().location()), "{");
  Table table = Load();
  bool committed = false;
  int listings = 0;
  // The torn file is the first that is opened after the listings, when the table has been looked at for them.
  watched->before = [&](std::string_view request) {
    listings += request == "list" ? 1 : 0;
    if (request == "open" && listings > 3 && !std::exchange(committed, true)) Meanwhile(late);
  };
  RemoveOrphans(table, {.min_age = Milliseconds(0), .force = true});
  watched->before = [](std::string_view) {};
  EXPECT_EQ(CurrentFiles(), (Names{"a", "late"}));
  EXPECT_FALSE(Exists("stray"));
}

TEST_F(Expiry, LateCommitsMakeAsFewRequestsAsEarlyOnes) {
  Table table = Load();
  Expirer expirer;
  int requests = 0;
  int reads_in_commits = 0;
  bool committing = false;
  watched->before = [&](std::string_view request) {
    ++requests;
    reads_in_commits += committing && request == "open" ? 1 : 0;
  };
  std::vector<int> per_round;
  for (int round = 0; round < 4; ++round) {
    requests = 0;
    for (int i = 0; i < 64; ++i) {
      committing = true;
      Commit(table, Append(Format("{}-{}", round, i)));
      committing = false;
      expirer.Run(table, {.retain_last = 40, .file_grace = Milliseconds(0), .batched = true});
    }
    per_round.push_back(requests);
  }
  watched->before = [](std::string_view) {};
  EXPECT_EQ(reads_in_commits, 0);
  EXPECT_LE(per_round.back(), per_round[1] * 1.05);
  EXPECT_LE(table.metadata().snapshot_log.size(), 44U);
  EXPECT_LE(LoadManifestList(*disk, table.metadata(), *table.metadata().Head()).size(), 16U);
  EXPECT_EQ(CurrentFiles().size(), 4U * 64);
}

TEST_F(Expiry, ASlowHadoopWriterDoesNotCommitIntoTheGapThatDeletedVersionsLeave) {
  real = OpenHadoopCatalog(warehouse, watched, runtime);
  StartTable("hadoop");
  Table table = Load();
  bool stalled = false;
  watched->before = [&](std::string_view request) {
    if (request != "publish" || std::exchange(stalled, true)) return;
    for (const char* name : {"a", "b", "c", "d", "e"}) Meanwhile(Append(name));
    Expire(with_grace);
  };
  Commit(table, Append("slow"));
  watched->before = [](std::string_view) {};
  EXPECT_EQ(CurrentFiles(), (Names{"a", "b", "c", "d", "e", "slow"}));
}

}  // namespace
}  // namespace calve
