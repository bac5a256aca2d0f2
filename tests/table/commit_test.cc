#include <arrow/record_batch.h>

#include <algorithm>
#include <deque>
#include <set>

#include "catalog/catalog_fixture.h"
#include "catalog/scripted_catalog.h"
#include "table/change/file_changes.h"
#include "table/change/ref_changes.h"
#include "table/change/schema_changes.h"
#include "table/change/table_changes.h"
#include "table/commit/commit_all.h"
#include "table/commit/live_files.h"
#include "table/rows/file_rows.h"
#include "table/rows/row_changes.h"
#include "table/scan.h"

namespace calve {
namespace {

// The parameter is the format version.
class CommitLoop : public CatalogFixture, public testing::WithParamInterface<int> {
 protected:
  using Send = ScriptedCatalog::Send;
  using Step = ScriptedCatalog::Step;
  using Names = std::multiset<std::string>;

  CommitLoop() {
    Meanwhile(Creation());
    Meanwhile(Append("first"));
  }

  static Change Creation() {
    return CreateTable({.schema = {.fields = ParseColumnList("id BIGINT").fields},
                        .properties = {{"format-version", std::to_string(GetParam())}}});
  }
  static DataFile File(const std::string& name) { return {.location = name, .record_count = 1, .file_size = 1}; }
  static Change Append(const std::string& name, SnapshotTarget target = {}) {
    return AppendFiles({File(name)}, std::move(target));
  }
  static Change AddColumn() {
    return AlterColumns({column::Add{.field = {.name = "x", .type = Primitive(TypeId::kInt)}}});
  }

  static void ExpireAllButHead(Attempt& attempt) {
    update::RemoveSnapshots expired;
    for (const auto& snapshot : attempt.metadata().snapshots) {
      if (snapshot.get() != attempt.metadata().Head()) expired.ids.push_back(snapshot->id);
    }
    attempt.Stage({expired});
  }

  // Another writer's commit.
  void Meanwhile(const Change& change) const {
    Table table = Table::LoadOrPlan(real, events, runtime);
    Commit(table, change);
  }

  // The request lands, but its reply is lost. `next` is committed before we look.
  Step LoseReply(const Change& next = Transaction({})) const {
    return [this, next](const Send& send) {
      EXPECT_EQ(send().outcome, Outcome::kApplied);
      Meanwhile(next);
      return CommitResult{.outcome = Outcome::kUnknown};
    };
  }

  // The request hangs on its way, until `delayed` is called.
  Step Delay(const Change& next = Transaction({})) {
    return [this, next](const Send& send) {
      delayed = send;
      Meanwhile(next);
      return CommitResult{.outcome = Outcome::kUnknown};
    };
  }

  Step AfterTheDelayed() {
    return [this](const Send& send) {
      EXPECT_EQ(delayed().outcome, Outcome::kApplied);
      return send();
    };
  }

  Step After(const Change& change) const {
    return [this, change](const Send& send) {
      Meanwhile(change);
      return send();
    };
  }

  // Allows two retries.
  std::optional<ErrorKind> Run(const Change& change, std::deque<Step> steps) const {
    const auto scripted = std::make_shared<ScriptedCatalog>(real);
    scripted->Script(std::move(steps));
    Table table = Table::LoadOrPlan(scripted, events, runtime);
    const auto failure = FailureOf([&] {
      Commit(table, change, RetryPolicy{.retries = 2, .min_wait = Milliseconds(0), .max_wait = Milliseconds(0)});
    });
    EXPECT_TRUE(scripted->is_done());
    return failure;
  }

  TableMetadata Metadata() const { return *Current(*real, events).metadata; }

  // Reading them shows that no manifest has been deleted.
  Names LiveFiles() const {
    const Attempt attempt(Table::Load(real, events, runtime), 1);
    Names names;
    ForEachLiveFile(
        attempt, attempt.metadata().Head(), [](const ManifestFile&) { return true; },
        [&](const ManifestEntry& entry) { names.insert(entry.file.location); });
    return names;
  }

  int64_t CountManifestLists() const {
    return std::ranges::count_if(disk->List(JoinLocation(Metadata().location, "metadata")),
                                 [](const FileInfo& file) { return FileNameOf(file.location).starts_with("snap-"); });
  }

  std::shared_ptr<Catalog> real = Open("sql");
  Send delayed;
};

// Hands each commit to several tables to the next step.
class ScriptedForMany final : public ForwardingCatalog {
 public:
  using ForwardingCatalog::ForwardingCatalog;

  CommitResult Commit(const TableName& name, const CommitRequest& request, const TableVersion* known) override {
    return real()->Commit(name, request, known);
  }

  CommitResult CommitAll(const std::vector<TableCommit>& commits) override {
    const ScriptedCatalog::Send send = [catalog = real(), commits] { return catalog->CommitAll(commits); };
    return used < steps.size() ? steps[used++](send) : send();
  }

  std::vector<ScriptedCatalog::Step> steps;
  size_t used = 0;
};

TEST_P(CommitLoop, SeveralTablesChangeTogetherAndOnce) {
  const std::vector<std::vector<Step>> scripts = {
      {After(Append("theirs"))}, {LoseReply(Append("later"))}, {Delay(), AfterTheDelayed()}};
  Names expected = {"first", "theirs", "later"};
  for (const std::vector<Step>& steps : scripts) {
    const std::string name = Format("ours{}", expected.size());
    ScriptedForMany catalog(real);
    catalog.steps = steps;
    Table old = Table::Load(real, events, runtime);
    Table fresh = old.Sibling({.space = events.space, .name = name});
    CommitAll(catalog, std::vector<TableChange>{
                           {.table = &fresh, .change = Creation(), .first_snapshot_id = runtime.random->PositiveId()},
                           {.table = &old, .change = Append(name), .first_snapshot_id = runtime.random->PositiveId()}});
    EXPECT_EQ(catalog.used, steps.size());
    EXPECT_TRUE(real->Load(fresh.name(), nullptr));
    expected.insert(name);
  }
  EXPECT_EQ(LiveFiles(), expected);
}

TEST_P(CommitLoop, ARejectedAttemptIsCleanedUpAndMadeAgain) {
  EXPECT_EQ(Run(Append("ours"), {After(Append("theirs"))}), std::nullopt);
  EXPECT_EQ(LiveFiles(), (Names{"first", "ours", "theirs"}));
  EXPECT_EQ(CountManifestLists(), 3);
}

TEST_P(CommitLoop, LosingEveryRaceIsAConflictThatLeavesNothing) {
  EXPECT_EQ(Run(Append("ours"), {After(Append("a")), After(Append("b")), After(Append("c"))}), ErrorKind::kConflict);
  EXPECT_EQ(LiveFiles(), (Names{"first", "a", "b", "c"}));
  EXPECT_EQ(CountManifestLists(), 4);
}

TEST_P(CommitLoop, ALostReplyIsFoundInTheHistory) {
  EXPECT_EQ(Run(Transaction({Append("one"), Append("two")}), {LoseReply(Append("theirs"))}), std::nullopt);
  EXPECT_EQ(LiveFiles(), (Names{"first", "one", "two", "theirs"}));
}

TEST_P(CommitLoop, ARequestThatLandsDuringTheRetryCountsOnce) {
  EXPECT_EQ(Run(Append("ours"), {Delay(), AfterTheDelayed()}), std::nullopt);
  EXPECT_EQ(LiveFiles(), (Names{"first", "ours"}));
}

TEST_P(CommitLoop, ARequestThatArrivesAfterTheRetryIsRejected) {
  EXPECT_EQ(Run(Append("ours"), {Delay(Append("theirs"))}), std::nullopt);
  EXPECT_EQ(delayed().outcome, Outcome::kRejected);
  EXPECT_EQ(LiveFiles(), (Names{"first", "ours", "theirs"}));
}

TEST_P(CommitLoop, AStagedSnapshotIsAddedOnce) {
  EXPECT_EQ(Run(Append("ours", {.stage_only = true}), {Delay()}), std::nullopt);
  FailureOf([&] { delayed(); });
  EXPECT_EQ(Metadata().snapshots.size(), 2U);
}

TEST_P(CommitLoop, NothingIsDeletedWhileTheOutcomeIsUnknown) {
  EXPECT_EQ(Run(Append("ours"), {Delay(), Delay(), Delay()}), ErrorKind::kOutcomeUnknown);
  EXPECT_EQ(CountManifestLists(), 4);
  EXPECT_EQ(delayed().outcome, Outcome::kApplied);
  EXPECT_EQ(LiveFiles(), (Names{"first", "ours"}));
}

TEST_P(CommitLoop, ExpiryDuringDoubtNeverDoublesTheRows) {
  EXPECT_EQ(Run(Append("ours"), {LoseReply(Transaction({Append("theirs"), ExpireAllButHead}))}),
            ErrorKind::kOutcomeUnknown);
  EXPECT_EQ(LiveFiles(), (Names{"first", "ours", "theirs"}));
}

// Without sequence numbers, a rollback could still let the first request in.
TEST_P(CommitLoop, AConflictAfterDoubtIsCertainOnceOurSequenceNumberIsTaken) {
  const Change removal = OverwriteFiles({File("first")}, {}, {.snapshot = Metadata().Head()->id});
  EXPECT_EQ(Run(removal, {Delay(removal)}), GetParam() == 1 ? ErrorKind::kOutcomeUnknown : ErrorKind::kConflict);
  EXPECT_EQ(CountManifestLists(), GetParam() == 1 ? 3 : 2);
}

TEST_P(CommitLoop, AChangeWithoutASnapshotIsFoundByItsEffect) {
  const SnapshotId first = Metadata().Head()->id;
  EXPECT_EQ(Run(AddColumn(), {LoseReply(Append("a"))}), std::nullopt);
  EXPECT_EQ(Run(UpdateProperties({{"k", "v"}}), {LoseReply(Append("b"))}), std::nullopt);
  EXPECT_EQ(Run(CreateRef("tag", {.snapshot_id = first, .is_tag = true}), {LoseReply()}), std::nullopt);
  EXPECT_EQ(Run(RollBack(first), {LoseReply()}), std::nullopt);
  EXPECT_EQ(LiveFiles(), Names{"first"});
}

TEST_P(CommitLoop, AChangeThatCanLandOnlyOnceIsSentAgain) {
  EXPECT_EQ(Run(AddColumn(), {Delay(), AfterTheDelayed()}), std::nullopt);
  EXPECT_EQ(Metadata().schema().fields.size(), 2U);
}

TEST_P(CommitLoop, AChangeThatCouldUndoAnotherIsNotSentAgain) {
  EXPECT_EQ(Run(UpdateProperties({{"k", "ours"}}), {LoseReply(UpdateProperties({{"k", "theirs"}}))}),
            ErrorKind::kOutcomeUnknown);
  EXPECT_EQ(Metadata().properties.at("k"), "theirs");

  const SnapshotId first = Metadata().Head()->id;
  Meanwhile(Append("second"));
  EXPECT_EQ(Run(RollBack(first), {LoseReply(Append("theirs"))}), ErrorKind::kOutcomeUnknown);
  EXPECT_EQ(LiveFiles(), (Names{"first", "theirs"}));
}

TEST_P(CommitLoop, ACreationIsKnownByItsUuid) {
  events.name = "ours";
  EXPECT_EQ(Run(Creation(), {LoseReply(AddColumn())}), std::nullopt);
  events.name = "theirs";
  EXPECT_EQ(Run(Creation(), {Delay(Creation())}), ErrorKind::kAlreadyExists);
}

class RowCommit : public CommitLoop {
 protected:
  RowCommit() {
    Meanwhile(OverwriteByFilter({}, {}, std::nullopt));
    Meanwhile(UpdateProperties({{"write.merge.mode", "merge-on-read"}}));
    Meanwhile(UpsertIds({1, 2, 3, 4, 5}));
  }

  Change UpsertIds(const std::vector<int64_t>& ids) const {
    RowBatches rows{.schema = Metadata().schema()};
    const Field& column = rows.schema.fields[0];
    for (const int64_t id : ids) {
      rows.batches.push_back(
          arrow::RecordBatch::Make(ToArrowSchema(rows.schema), 1, {ConstantColumn(column.type, id, 1)}));
    }
    return Upsert(rows, {.key = {column.id}});
  }

  // Reading them shows that no file of the table has been deleted.
  std::multiset<int64_t> Ids() const {
    std::multiset<int64_t> ids;
    Scan(Table::Load(real, events, runtime), {}).Read([&](const Batch& rows) { ids.insert_range(LongsOf(*rows, 0)); });
    return ids;
  }

  // Data and delete files that no snapshot has.
  size_t CountStrayFiles() const {
    Names stray;
    for (const FileInfo& file : disk->List(JoinLocation(Metadata().location, "data"))) stray.insert(file.location);
    const Attempt attempt(Table::Load(real, events, runtime), 1);
    for (const auto& snapshot : attempt.metadata().snapshots) {
      ForEachLiveFile(
          attempt, snapshot.get(), [](const ManifestFile&) { return true; },
          [&](const ManifestEntry& entry) { stray.erase(entry.file.location); });
    }
    return stray.size();
  }

  std::multiset<int64_t> before = {1, 2, 3, 4, 5};
  std::multiset<int64_t> after = {1, 2, 3, 4, 5, 6};
};

TEST_P(RowCommit, AnUpsertThatStartsAgainLeavesNothingOfItsFirstTry) {
  EXPECT_EQ(Run(UpsertIds({1, 6}), {After(UpsertIds({2, 6}))}), std::nullopt);
  EXPECT_EQ(Ids(), after);
  EXPECT_EQ(CountStrayFiles(), 0U);
}

TEST_P(RowCommit, AnUpsertThatLosesEveryRaceLeavesNothing) {
  EXPECT_EQ(Run(UpsertIds({1, 6}), {After(UpsertIds({1})), After(UpsertIds({2})), After(UpsertIds({3}))}),
            ErrorKind::kConflict);
  EXPECT_EQ(Ids(), before);
  EXPECT_EQ(CountStrayFiles(), 0U);
}

TEST_P(RowCommit, AnUpsertThatMayYetLandKeepsItsFiles) {
  EXPECT_EQ(Run(UpsertIds({1, 6}), {Delay(), Delay(), Delay()}), ErrorKind::kOutcomeUnknown);
  EXPECT_EQ(Ids(), before);
  EXPECT_EQ(delayed().outcome, Outcome::kApplied);
  EXPECT_EQ(Ids(), after);
}

TEST_P(RowCommit, AnUpsertWhoseReplyIsLostKeepsItsFiles) {
  EXPECT_EQ(Run(UpsertIds({1, 6}), {LoseReply(UpsertIds({2}))}), std::nullopt);
  EXPECT_EQ(Ids(), after);
}

INSTANTIATE_TEST_SUITE_P(Versions, RowCommit, testing::Values(1, 2, 3));
INSTANTIATE_TEST_SUITE_P(Versions, CommitLoop, testing::Values(1, 2, 3));

}  // namespace
}  // namespace calve
