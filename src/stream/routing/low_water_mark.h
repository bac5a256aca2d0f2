#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>

#include "base/backoff.h"
#include "stream/commit/checkpoint_commit.h"
#include "stream/commit/rivals.h"
#include "stream/dead_letters/letters.h"
#include "stream/source/chunk.h"

namespace calve {

// For each table by name, how many records it has taken from the stream, at least.
using TableCounts = std::map<std::string, int64_t, std::less<>>;

// Where a routed stream resumes: the place in each input before which every table holds its records. It is the ordinary
// progress of a table that has no rows, whose dead letters are the records that name no table.
class LowWaterMark {
 public:
  LowWaterMark(Table table, std::string stream, RetryPolicy retry);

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
  bool has_news() const { return positions_.HasMoved() || letters_->count() > 0; }

  // Must come after the reading and before any table commits it. It makes the cursors of new files durable, and fails
  // with kConflict if another process has moved the mark.
  void Announce();

  // Once every table has committed, moves the mark past what has been read. Returns the number of dead letters.
  int64_t Move(int64_t records, const TableCounts& counts);

  // Forgets what has been read since the last Move().
  void Rewind();

 private:
  void CommitCheckpoint(Checkpoint& checkpoint, const TableCounts& counts);
  void StartLetters();

  Table table_;
  StreamRun run_;
  RetryPolicy retry_;
  Ledger ledger_;
  Rivals rivals_;
  int64_t commits_ = 0;
  bool exists_ = false;
  TableCounts counts_;

  PositionBook positions_;
  std::unique_ptr<LetterWriter> letters_;
  std::map<std::string, FilePosition> starts_;  // By cursor: where this checkpoint began in each file.
  std::set<std::string> unannounced_;
  Checkpoint announced_;
};

}  // namespace calve
