#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "base/backoff.h"
#include "stream/commit/checkpoint_commit.h"
#include "stream/commit/rivals.h"
#include "stream/dead_letters/letters.h"
#include "stream/source/chunk.h"

namespace calve {

// For each table by name, how many records it has taken from the stream, at least.
using TableCounts = std::map<std::string, int64_t, std::less<>>;

// Records that are dead letters, by input. Each is known by its position, and by its checksum in case a file is mended.
using LetterPlace = std::pair<int64_t, uint32_t>;
using LetterPlaces = std::map<std::string, std::set<LetterPlace>>;

// Where a routed stream resumes: the place in each input before which every table holds its records. It is the ordinary
// progress of a table that has no rows, whose dead letters are the records that name no table.
class LowWaterMark {
 public:
  // If the routed tables' `properties` encrypt them, the mark's table and its dead letters are encrypted too.
  LowWaterMark(Table table, const Properties& properties, std::string stream, RetryPolicy retry);

  const Table& table() const { return table_; }

  // Ahead of the mark by what has been read since the last Move().
  PositionBook& positions() { return positions_; }

  // As the last commit left them. `calve stream reset` makes the mark forget them.
  const TableCounts& counts() const { return counts_; }

  // Whether the mark has ever been committed.
  bool exists() const { return exists_; }

  // Must come before each chunk of an input is taken. It gives a file the cursor by which tables know it.
  void NoteReading(Origin& origin);

  void Reject(const Letter& letter) { letters_->Add(letter); }

  // Must come with each letter that precedes Announce(), unless its input cannot be read again.
  void NoteLetter(const Origin& origin, LetterPlace place);

  // Whether so many are noted that the checkpoint must end: the list goes into the table's metadata.
  bool is_full() const;

  // Whether an earlier run left dead letters ahead of the mark, and whether this record, now passed, is one of them.
  bool has_letters_ahead() const { return !ahead_.empty(); }
  bool PassLetter(const Origin& origin, LetterPlace place);

  bool has_news() const { return positions_.HasMoved() || letters_->count() > 0; }

  // Must come after the reading and before any table commits it. It makes the cursors of new files durable, and fails
  // with kConflict if another process has moved the mark. If `tables_follow`, it commits the dead letters too, and
  // returns their number: a table may move past a record that a later run would route to it.
  int64_t Announce(bool tables_follow);

  // Once every table has committed, moves the mark past what has been read. Returns the number of dead letters.
  int64_t Move(int64_t records, const TableCounts& counts);

  // Forgets what has been read since the last Move().
  void Rewind();

 private:
  // `unmoved` is what has been read, if the checkpoint leaves the mark before it.
  void CommitCheckpoint(Checkpoint& checkpoint, const TableCounts& counts, const Checkpoint* unmoved);
  void UpdateLetters(LetterPlaces& stored, bool moves) const;
  int64_t FinishLetters(const Checkpoint& checkpoint);
  void StartLetters();

  Table table_;
  Properties protection_;
  StreamRun run_;
  RetryPolicy retry_;
  Ledger ledger_;
  Rivals rivals_;
  int64_t commits_ = 0;
  bool exists_ = false;
  TableCounts counts_;

  PositionBook positions_;
  std::unique_ptr<LetterWriter> letters_;
  LetterPlaces noted_;                          // Not yet committed.
  LetterPlaces ahead_;                          // Committed, and past the mark.
  LetterPlaces passed_;                         // Committed, and read since the last Move().
  std::map<std::string, FilePosition> starts_;  // By cursor: where this checkpoint began in each file.
  std::set<std::string> unannounced_;
  Checkpoint announced_;
};

}  // namespace calve
