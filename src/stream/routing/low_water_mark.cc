#include "stream/routing/low_water_mark.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "stream/dead_letters/publish.h"
#include "stream/progress/position_json.h"
#include "table/commit/commit.h"
#include "table/locations.h"

namespace calve {
namespace {

constexpr int kCountsVersion = 1;

std::string CountsKey(const std::string& stream) { return "calve.routed." + stream; }

// They stand only while the stream's progress is the one that they were committed with.
TableCounts ReadCounts(const Table& table, const std::string& stream) {
  if (!table.exists() || !table.metadata().properties.contains(CountsKey(stream))) return {};
  const int64_t committed_ms = TrustedProgress(table, stream).committed_ms;
  return ReadVersioned(GetString(table.metadata().properties, CountsKey(stream)), kCountsVersion,
                       "the list of routed tables", [&](const StreamJson& json) {
                         TableCounts counts;
                         if (json.at("committed-ms") != committed_ms) return counts;
                         for (const auto& [name, count] : json.at("tables").items()) counts[name] = count;
                         return counts;
                       });
}

void StageCounts(Attempt& attempt, const std::string& stream, const TableCounts& counts) {
  const StreamJson json = {{"version", kCountsVersion},
                           {"committed-ms", ReadProgress(attempt.metadata())[stream].committed_ms},
                           {"tables", StreamJson::object_t(counts.begin(), counts.end())}};
  attempt.Stage({update::SetProperties{{{CountsKey(stream), json.dump()}}}});
}

// The file under its present name, with nothing more taken than at `start`. A position at the very start could not be
// followed through a rotation, so then it is `end`, marked as unread.
FilePosition Announced(const FilePosition& start, const FilePosition& end) {
  FilePosition position = start.is_start() ? end : start;
  position.location = end.location;
  position.is_rotated = end.is_rotated;
  position.is_unread = start.is_start();
  position.size = -1;
  position.identity = end.identity;
  return position;
}

}  // namespace

LowWaterMark::LowWaterMark(Table table, std::string stream, RetryPolicy retry)
    : table_(std::move(table)),
      run_{.stream = std::move(stream),
           .run_id = table_.runtime().random->Uuid(),
           .new_table_uuid = table_.runtime().random->Uuid()},
      retry_(std::move(retry)),
      rivals_(table_, run_.stream),
      exists_(table_.exists() && ReadProgress(table_.metadata()).contains(run_.stream)),
      counts_(ReadCounts(table_, run_.stream)) {
  PublishLetters(table_, run_.stream);
  Rewind();
}

void LowWaterMark::StartLetters() {
  const TableMetadata planned{.uuid = run_.new_table_uuid, .location = table_.location()};
  const std::string folder = JoinLocation(PrivateFolder(table_.exists() ? table_.metadata() : planned), "dead-letters");
  letters_ = std::make_unique<LetterWriter>(table_.version().storage, folder, run_.stream, table_.runtime());
}

void LowWaterMark::Rewind() {
  const StreamProgress progress = TrustedProgress(table_, run_.stream);
  positions_ = PositionBook(ledger_.All(table_.storage(), progress), progress.topics);
  starts_.clear();
  unannounced_.clear();
  StartLetters();
}

void LowWaterMark::NoteReading(Origin& origin) {
  if (!origin.file) return;
  FilePosition& position = origin.taken.position();
  if (position.cursor.empty()) {
    position.cursor = table_.runtime().random->Uuid();
    unannounced_.insert(position.cursor);
  }
  starts_.try_emplace(position.cursor, origin.has_records ? position : FilePosition());
}

void LowWaterMark::Announce() {
  announced_ = {.advances = positions_.TakeAdvances(), .topic_advances = positions_.TakeTopicAdvances()};
  const auto is_new = [&](const Advance& advance) { return unannounced_.contains(advance.after.cursor); };
  if (exists_ && std::ranges::none_of(announced_.advances, is_new)) {
    try {
      table_.Refresh();
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kUnavailable) throw;
    }
    CheckPositions(announced_, table_, run_.stream, ledger_);
    return;
  }
  Checkpoint notice;
  for (auto& [before, after] : announced_.advances) {
    const auto start = starts_.find(after.cursor);
    notice.advances.push_back(
        {.before = before, .after = start != starts_.end() ? Announced(start->second, after) : after});
    before = notice.advances.back().after;
  }
  if (notice.advances.empty()) return;
  CommitCheckpoint(notice, {});
  for (const Advance& advance : notice.advances) unannounced_.erase(advance.after.cursor);
}

int64_t LowWaterMark::Move(int64_t records, const TableCounts& counts) {
  Checkpoint checkpoint = std::exchange(announced_, {});
  checkpoint.records = records;
  checkpoint.letters = letters_->Close();
  CommitCheckpoint(checkpoint, counts);
  starts_.clear();
  StartLetters();
  if (!checkpoint.letters) return 0;
  try {
    PublishLetters(table_, run_.stream);
  } catch (const Error& error) {
    Log(LogLevel::kWarning, Format("the dead letters are safe but not yet in their table: {}", error.what()));
  }
  return checkpoint.letters->count;
}

void LowWaterMark::CommitCheckpoint(Checkpoint& checkpoint, const TableCounts& counts) {
  checkpoint.number = ++commits_;
  TableCounts merged;
  KeyedCommits no_keys(KeyedCommits::Options{});
  const auto change = [&](Attempt& attempt) {
    const Table& table = attempt.table();
    CheckPositions(checkpoint, table, run_.stream, ledger_);
    rivals_.Check(checkpoint, table, ledger_);
    merged = ReadCounts(table, run_.stream);
    for (const auto& [name, count] : counts) merged[name] = std::max(merged[name], count);
    if (table.exists()) checkpoint.table.schema = table.metadata().schema();
    StageCheckpoint(attempt, checkpoint, run_, ledger_, no_keys);
    StageCounts(attempt, run_.stream, merged);
  };
  Commit(table_, change, retry_);
  rivals_.NoteCommitted(checkpoint);
  counts_ = std::move(merged);
  exists_ = true;
}

}  // namespace calve
