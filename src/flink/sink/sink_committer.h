#pragma once

#include <atomic>
#include <condition_variable>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "flink/sink/result_merger.h"
#include "flink/sink/sink_state.h"
#include "maintenance/upkeep/background.h"
#include "stream/commit/committer.h"

namespace calve {

// Drives the stream's committer and upkeep by Flink's checkpoints. Commits run in the background, so checkpoints go on
// while the catalog is away. One thread drives it, and any may ask for status().
//
// It never deletes a checkpoint that the table lacks, since some state of Flink's may name it. A commit's lasting
// failure is thrown by the next call.
class SinkCommitter {
 public:
  struct Options {
    std::string sink;  // Its name in the table, unless the restored state has one.
    std::optional<std::string> restored;
    std::vector<std::string> key;
    bool overwrites = false;
    int64_t memory_bytes = 0;
    std::string spill_folder;
  };

  struct Status {
    int64_t pending = 0;
    int64_t failed_commits = 0;
    int64_t last_commit_ms = 0;  // How long it took.
    CommitTotals totals;
  };

  // Refuses state that does not match the table, and starts to commit what it has pending.
  SinkCommitter(Table table, Options options);
  ~SinkCommitter();
  SinkCommitter(const SinkCommitter&) = delete;
  SinkCommitter& operator=(const SinkCommitter&) = delete;

  void Add(std::string_view writer_result);

  // Stores what has been added as one pending checkpoint, and returns the state for Flink to keep.
  std::string Snapshot(int64_t checkpoint);

  // That checkpoint and all before it may be committed. Notices may be lost, late or repeated.
  void Complete(int64_t checkpoint);

  // For a job that will take no further checkpoint: all that has been added may be committed. Overwrites happen here.
  // Once it is in, the savepoint of a drain may follow. No job can be restored from that.
  void EndInput();

  // Whether all that may be committed has been, after waiting up to `patience`.
  bool AwaitCommits(Milliseconds patience);

  // After the last commit of a bounded job: a last, small round of upkeep, and the end of the background work.
  void Finish();

  Status status() const;

 private:
  void Run();
  void CommitPatiently();
  Checkpoint Load(const PendingLink& link) const;
  void CommitNext();
  bool SkipCommitted();
  void NoteCommitted(size_t links);
  bool IsDue() const;
  void ThrowIfFailed() const;
  void Stop(std::atomic<bool>& flag);

  Options options_;
  Runtime runtime_;
  std::shared_ptr<Storage> storage_;
  std::string run_id_;
  std::string table_label_;
  std::string folder_;
  ResultMerger merger_;
  bool has_ended_before_ = false;  // An earlier attempt of this job has committed all its input.
  std::atomic<bool> finishing_ = false;
  std::atomic<bool> closing_ = false;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  SinkState state_;
  size_t due_ = 0;                  // How many of the pending links may be committed.
  std::optional<Checkpoint> last_;  // That of the link kEndOfInput.
  std::exception_ptr error_;
  Status status_;

  // Used by the background task alone.
  Table table_;
  Committer committer_;
  BackgroundUpkeep upkeep_;
  std::unique_ptr<Task> task_;
};

}  // namespace calve
