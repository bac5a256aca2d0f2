#pragma once

#include <memory>

#include "stream/pipeline.h"

namespace calve {

// An ingest that its caller takes a checkpoint at a time, so that several tables can move together. Each checkpoint is
// all that the source has until it says that it has ended. For one thread at a time; between calls only upkeep runs.
class SteppedRun {
 public:
  virtual ~SteppedRun() = default;

  // Writes the checkpoint's files, and commits no row. If the round has an error, Abandon() must follow.
  virtual Round Prepare() = 0;

  // Whether that error is that the records lack a column which the table needs before it can take any, be it as dead
  // letters. Only under --on-error dead-letter.
  virtual bool lacks_columns() const = 0;

  // False if another writer has changed the table's schema; the source is then rewound, to be prepared again.
  [[nodiscard]] virtual bool CommitPrepared() = 0;

  // Deletes the files, forgets what was inferred from them, and rewinds the source.
  virtual void Abandon() = 0;

  // Frees the key index, if there is one. The next commit that needs it reads the keys again.
  virtual void ForgetIndex() = 0;

  // Background upkeep starts by itself after a commit. These are for an idle table, and for the end of a bounded run.
  virtual void PokeUpkeep() = 0;
  virtual void FinishUpkeep() = 0;
};

// `options` and `monitor` outlive the run.
std::unique_ptr<SteppedRun> OpenSteppedRun(Table table, std::unique_ptr<Source> source, const IngestOptions& options,
                                           IngestMonitor& monitor);

}  // namespace calve
