#pragma once

#include <cstdint>
#include <optional>

#include "maintenance/upkeep/background.h"
#include "stream/ingest.h"

namespace calve {

// The background upkeep of a stream's table, and of its dead-letter table. Nothing here fails the stream.
class StreamUpkeep {
 public:
  // `table` is the stream's own handle. The monitor, which tells what has been committed, must outlive this.
  StreamUpkeep(const Table& table, const IngestOptions& options, IngestMonitor& monitor);

  // Before each round of the stream.
  void Poke();

  // At the end of a bounded run.
  void Finish();

 private:
  void FollowLetters();

  Table table_;
  const IngestMonitor& monitor_;
  BackgroundUpkeep::Options options_;
  BackgroundUpkeep main_;
  bool started_ = false;

  bool looks_for_letters_;
  std::optional<BackgroundUpkeep> letters_;
  int64_t bad_records_ = 0;
  int64_t letter_commits_ = 0;
};

}  // namespace calve
