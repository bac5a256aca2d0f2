#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "flink/sink/writer_result.h"
#include "stream/commit/checkpoint.h"

namespace calve {

// Joins writers' results into one checkpoint. One key always comes from one writer, so the order of arrival keeps each
// key's order. For one thread at a time.
class ResultMerger {
 public:
  // Past `log_bytes`, keys go to storage.
  ResultMerger(Table table, int64_t log_bytes);

  void Add(std::string_view encoded);

  bool empty() const { return !layout_; }

  // All that was added since the last call, with no positions.
  Checkpoint Take(int64_t number);

  // Deletes the writers' own logs of keys, once Flink can no longer deliver their results again.
  void DeleteWritersLogs();

 private:
  void AddKeys(const KeyLog& keys);

  Table table_;
  int64_t most_log_bytes_;
  std::optional<std::pair<int32_t, int32_t>> layout_;  // The ids of the schema and the spec.
  std::vector<DataFile> files_;
  KeyLog log_;
  int64_t log_bytes_ = 0;
  uint32_t lanes_ = 0;
  std::vector<std::string> writers_logs_;
};

}  // namespace calve
