#include "stream/routing/low_water_mark.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "spec/encryption.h"
#include "stream/dead_letters/publish.h"
#include "stream/progress/position_json.h"
#include "table/commit/commit.h"
#include "table/locations.h"

namespace calve {
namespace {

constexpr int kCountsVersion = 1;

std::string CountsKey(const std::string& stream) { return "calve.routed." + stream; }

constexpr int64_t kMostNotedLetters = 10'000;

struct MarkNotes {
  TableCounts counts;
  LetterPlaces letters;
};

// They stand only while the stream's progress is the one that they were committed with.
MarkNotes ReadNotes(const Table& table, const std::string& stream) {
  if (!table.exists() || !table.metadata().properties.contains(CountsKey(stream))) return {};
  const int64_t committed_ms = TrustedProgress(table, stream).committed_ms;
  return ReadVersioned(GetString(table.metadata().properties, CountsKey(stream)), kCountsVersion,
                       "the list of routed tables", [&](const StreamJson& json) {
                         MarkNotes notes;
                         if (json.at("committed-ms") != committed_ms) return notes;
                         for (const auto& [name, count] : json.at("tables").items()) notes.counts[name] = count;
                         if (json.contains("letters")) json.at("letters").get_to(notes.letters);
                         return notes;
                       });
}

void StageNotes(Attempt& attempt, const std::string& stream, const MarkNotes& notes) {
  StreamJson json = {{"version", kCountsVersion},
                     {"committed-ms", ReadProgress(attempt.metadata())[stream].committed_ms},
                     {"tables", StreamJson::object_t(notes.counts.begin(), notes.counts.end())}};
  if (!notes.letters.empty()) json["letters"] = notes.letters;
  attempt.Stage({update::SetProperties{{{CountsKey(stream), json.dump()}}}});
}

// The same in every run.
std::string LastingName(const Origin& origin) {
  if (!origin.partition) return origin.taken.position().cursor;
  return Format("{}/{}", origin.partition->topic, origin.partition->partition);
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

LowWaterMark::LowWaterMark(Table table, const Properties& properties, std::string stream, RetryPolicy retry)
    : table_(std::move(table)),
      protection_(ProtectionLike(table_.exists() ? table_.metadata().properties : properties)),
      run_{.stream = std::move(stream), .run_id = table_.runtime().random->Uuid(), .new_table_uuid = table_.NewUuid()},
      retry_(std::move(retry)),
      rivals_(table_, run_.stream),
      exists_(table_.exists() && ReadProgress(table_.metadata()).contains(run_.stream)),
      counts_(ReadNotes(table_, run_.stream).counts) {
  RequireEncryptedLike(properties, protection_, table_.Label());
  PublishLetters(table_, run_.stream);
  Rewind();
}

void LowWaterMark::StartLetters() {
  const std::string folder = JoinLocation(PrivateFolderOf(table_, run_), kStagedLettersFolder);
  letters_ =
      std::make_unique<LetterWriter>(table_.version().storage, protection_, folder, run_.stream, table_.runtime());
}

void LowWaterMark::Rewind() {
  const StreamProgress progress = TrustedProgress(table_, run_.stream);
  positions_ = PositionBook(ledger_.All(table_.storage(), progress), progress.topics);
  starts_.clear();
  unannounced_.clear();
  noted_.clear();
  passed_.clear();
  ahead_ = ReadNotes(table_, run_.stream).letters;
  StartLetters();
}

void LowWaterMark::NoteLetter(const Origin& origin, LetterPlace place) { noted_[LastingName(origin)].insert(place); }

bool LowWaterMark::is_full() const { return !noted_.empty() && letters_->count() >= kMostNotedLetters; }

bool LowWaterMark::PassLetter(const Origin& origin, LetterPlace place) {
  const auto input = ahead_.find(LastingName(origin));
  if (input == ahead_.end() || !input->second.contains(place)) return false;
  passed_[input->first].insert(place);
  return true;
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

int64_t LowWaterMark::Announce(bool tables_follow) {
  const bool has_letters = tables_follow && letters_->count() > 0;
  announced_ = {.advances = positions_.TakeAdvances(), .topic_advances = positions_.TakeTopicAdvances()};
  const auto is_new = [&](const Advance& advance) { return unannounced_.contains(advance.after.cursor); };
  if (exists_ && !has_letters && std::ranges::none_of(announced_.advances, is_new)) {
    try {
      table_.Refresh();
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kUnavailable) throw;
    }
    CheckPositions(announced_, table_, run_.stream, ledger_);
    return 0;
  }
  const Checkpoint read = announced_;
  Checkpoint notice;
  for (auto& [before, after] : announced_.advances) {
    const auto start = starts_.find(after.cursor);
    notice.advances.push_back(
        {.before = before, .after = start != starts_.end() ? Announced(start->second, after) : after});
    before = notice.advances.back().after;
  }
  if (has_letters) notice.letters = letters_->Close();
  if (notice.advances.empty() && !has_letters) return 0;
  CommitCheckpoint(notice, {}, &read);
  for (const Advance& advance : notice.advances) unannounced_.erase(advance.after.cursor);
  if (!has_letters) return 0;
  for (auto& [input, places] : noted_) passed_[input].merge(places);
  return FinishLetters(notice);
}

int64_t LowWaterMark::Move(int64_t records, const TableCounts& counts) {
  Checkpoint checkpoint = std::exchange(announced_, {});
  checkpoint.records = records;
  checkpoint.letters = letters_->Close();
  CommitCheckpoint(checkpoint, counts, nullptr);
  starts_.clear();
  passed_.clear();
  return FinishLetters(checkpoint);
}

int64_t LowWaterMark::FinishLetters(const Checkpoint& checkpoint) {
  noted_.clear();
  StartLetters();
  if (!checkpoint.letters) return 0;
  try {
    PublishLetters(table_, run_.stream);
  } catch (const Error& error) {
    Log(LogLevel::kWarning, Format("the dead letters are safe but not yet in their table: {}", error.what()));
  }
  return checkpoint.letters->count;
}

// For a commit of the noted letters. Those that the mark passes need no entry.
void LowWaterMark::UpdateLetters(LetterPlaces& stored, bool moves) const {
  for (const auto& [input, places] : noted_) {
    std::set<LetterPlace>& known = stored[input];
    if (std::ranges::any_of(places, [&](const LetterPlace& place) { return known.contains(place); })) {
      Fail(ErrorKind::kConflict,
           "another process is loading stream {} of {}. Nothing was lost or doubled; the same command goes on from the "
           "mark",
           Quote(run_.stream), table_.Label());
    }
    if (!moves) known.insert(places.begin(), places.end());
  }
  if (moves) {
    for (const auto& [input, places] : passed_) {
      for (const LetterPlace& place : places) stored[input].erase(place);
    }
  }
  std::erase_if(stored, [](const auto& entry) { return entry.second.empty(); });
}

void LowWaterMark::CommitCheckpoint(Checkpoint& checkpoint, const TableCounts& counts, const Checkpoint* unmoved) {
  checkpoint.number = ++commits_;
  checkpoint.table.properties = protection_;
  MarkNotes merged;
  KeyedCommits no_keys(KeyedCommits::Options{});
  const auto change = [&](Attempt& attempt) {
    const Table& table = attempt.table();
    CheckPositions(unmoved != nullptr ? *unmoved : checkpoint, table, run_.stream, ledger_);
    rivals_.Check(checkpoint, table, ledger_);
    merged = ReadNotes(table, run_.stream);
    if (checkpoint.letters || unmoved == nullptr) UpdateLetters(merged.letters, unmoved == nullptr);
    for (const auto& [name, count] : counts) merged.counts[name] = std::max(merged.counts[name], count);
    if (table.exists()) checkpoint.table.schema = table.metadata().schema();
    StageCheckpoint(attempt, checkpoint, run_, ledger_, no_keys);
    StageNotes(attempt, run_.stream, merged);
  };
  Commit(table_, change, retry_);
  rivals_.NoteCommitted(checkpoint);
  counts_ = std::move(merged.counts);
  ahead_ = std::move(merged.letters);
  exists_ = true;
}

}  // namespace calve
