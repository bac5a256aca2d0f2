#include "stream/stream_upkeep.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "stream/dead_letters/letters.h"
#include "table/commit/upkeep_property.h"

namespace calve {
namespace {

BackgroundUpkeep::Options UpkeepOptionsFor(const IngestOptions& options, IngestMonitor& monitor) {
  return {.memory_bytes = std::max(options.memory_limit / 8, int64_t{8} << 20),
          .spill_folder = options.spill_folder,
          .compacts = !options.overwrite,
          .converts_equality_deletes = !options.equality_deletes,
          .stopping = [&monitor] { return monitor.stopping(); },
          .counters = {.runs = &monitor.upkeep_runs,
                       .failures = &monitor.upkeep_failures,
                       .compacted_files = &monitor.compacted_files,
                       .compacted_bytes = &monitor.compacted_bytes,
                       .expired_snapshots = &monitor.expired_snapshots},
          .executor = options.upkeep_executor,
          .gate = options.upkeep_gate ? options.upkeep_gate : std::make_shared<UpkeepGate>()};
}

// Whoever has turned it off knows.
void WarnIfWithoutUpkeep(const Table& table) {
  if (!table.exists() || table.metadata().properties.contains(kUpkeepProperty)) return;
  Log(LogLevel::kWarning,
      Format("{} has no upkeep, so its small files and old snapshots will pile up. The property {}=true turns it on, "
             "and shortens the history: `calve maintain {} --enable` sets it",
             table.Label(), kUpkeepProperty, ShellWord(table.Label())));
}

}  // namespace

StreamUpkeep::StreamUpkeep(const Table& table, const IngestOptions& options, IngestMonitor& monitor)
    : table_(table),
      monitor_(monitor),
      options_(UpkeepOptionsFor(options, monitor)),
      main_(table, options_),
      looks_for_letters_(options.on_error == OnError::kDeadLetter && table.exists()) {}

void StreamUpkeep::FollowLetters() {
  const int64_t bad_records = monitor_.bad_records;
  const bool has_new = std::exchange(bad_records_, bad_records) != bad_records;
  letter_commits_ += has_new ? 1 : 0;
  if (letters_ || !(std::exchange(looks_for_letters_, false) || has_new)) return;
  try {
    Table letters = table_.PeekAtSibling(LetterTableName(table_.name()));
    BackgroundUpkeep::Options options = options_;
    options.compacts = true;
    if (letters.exists()) letters_.emplace(std::move(letters), std::move(options));
  } catch (const Error&) {
    looks_for_letters_ = has_new;  // Publishing the letters meets the same fault, and reports it.
  }
}

void StreamUpkeep::Poke() {
  if (!std::exchange(started_, true)) WarnIfWithoutUpkeep(table_);
  main_.Poke(monitor_.commits);
  FollowLetters();
  if (letters_) letters_->Poke(letter_commits_);
}

void StreamUpkeep::Finish() {
  FollowLetters();
  // Dead rows slow later scans as small files do, so a run that leaves many has earned a last round too.
  constexpr int64_t kDeadRowsWorthACommit = 2048;
  main_.Finish(monitor_.commits + ((monitor_.updated + monitor_.deleted) / kDeadRowsWorthACommit));
  if (letters_) letters_->Finish(letter_commits_);
}

}  // namespace calve
