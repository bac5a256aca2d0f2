#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "spec/table_metadata.h"
#include "stream/progress/position.h"

namespace calve {

// An immutable file of positions.
struct LedgerSegment {
  std::string location;
  int64_t entries = 0;
};

// A Parquet file with the dead letters of one checkpoint. It is deleted once they are in the dead-letter table.
struct StagedLetters {
  std::string location;
  int64_t size = 0;
  int64_t count = 0;
  std::string sealed_key;  // The file's key metadata, if the table is encrypted.
};

// Where one stream stands. It stays small however many files have been read: see Ledger.
struct StreamProgress {
  int64_t records = 0;
  int64_t committed_ms = 0;
  std::vector<LedgerSegment> segments;  // Oldest first.
  std::vector<FilePosition> recent;     // Newer than every segment.
  TopicPositions topics;
  std::optional<StagedLetters> letters;  // Those of its last commit.
  std::string keyed;                     // JSON text, or empty. See KeyedProgress.
  std::string doubt;                     // Why the positions may not match the rows. Empty if they do.
};

// By stream name.
using Progress = std::map<std::string, StreamProgress, std::less<>>;

Progress ReadProgress(const TableMetadata& table);

// The positions that the rows of `snapshot` were read up to. Nothing if neither it nor an ancestor that is left has
// any.
std::optional<Progress> ReadProgressAt(const TableMetadata& table, const Snapshot& snapshot);

// For a snapshot's summary, under kProgressKey.
std::string SerializeProgress(const Progress& progress);

}  // namespace calve
