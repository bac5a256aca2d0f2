#pragma once

#include <atomic>
#include <string>
#include <vector>

#include "stream/commit/checkpoint.h"
#include "stream/dead_letters/letters.h"
#include "stream/ingest.h"
#include "stream/keyed/keyed_writer.h"
#include "stream/pipeline.h"
#include "table/write/writer_pool.h"

namespace calve {

// What the writers have made since the last checkpoint: files, keys, dead letters and a query's deltas. Destroyed, it
// deletes what it has not handed over.
class RoundOutput {
 public:
  // `private_folder` is the table's, be that yet to be created. `options` outlive the object.
  RoundOutput(const Table& table, const IngestOptions& options, const std::string& private_folder);

  // A plan that sends a round's rows and bad records here. It sets no limit but that of memory.
  RoundPlan Plan();

  bool has_letters() const { return letters_.count() > 0; }

  // Closes all and gives it to the checkpoint. Between rounds only.
  void HandOver(Checkpoint& checkpoint);

 private:
  const IngestOptions& options_;
  WriterPool writers_;
  KeyedWriter keyed_writer_;
  LetterWriter letters_;
  std::vector<Batch> deltas_;
  std::atomic<int64_t> delta_bytes_ = 0;
};

}  // namespace calve
