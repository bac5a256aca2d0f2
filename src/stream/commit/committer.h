#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <variant>

#include "base/backoff.h"
#include "stream/commit/checkpoint_commit.h"
#include "stream/commit/rivals.h"

namespace calve {

struct MergeHook;

struct CommitTotals {
  int64_t last_checkpoint = 0;
  int64_t commits = 0;
  int64_t records = 0;
  int64_t bad_records = 0;
  int64_t files = 0;
  int64_t file_bytes = 0;
  ChangeCounts changes;
};

// Turns a stream's checkpoints into snapshots, in order and in the background. One thread drives it.
//
// When a checkpoint fails, it and all behind it are thrown away with their files, unless its outcome is unknown.
class Committer {
 public:
  struct Options {
    StreamRun run;
    RetryPolicy retry;
    std::string pending_folder;
    bool overwrites = false;  // The table's progress then plays no part, and may be damaged.

    // For a driver that cannot write a checkpoint again: one that fails keeps its files, and may be submitted again.
    bool keeps_failed = false;

    // Told the number of each checkpoint that has landed, from the background.
    std::function<void(int64_t)> on_commit;

    // Told the totals and the number of checkpoints that wait whenever either changes. It must not call the committer.
    std::function<void(const CommitTotals&, int64_t pending)> on_progress;

    KeyedCommits::Options keyed;
    std::shared_ptr<const MergeHook> merge;  // For checkpoints that have deltas.

    // A checkpoint waits this long in memory for room, and then on storage. With this many pending, Submit() blocks.
    Milliseconds patience{1000};
    size_t most_pending = 16;
  };

  Committer(Table table, Options options);

  // Reads the table's keys in the background, for the checkpoints to come. Nothing may have been submitted.
  void Prepare(std::vector<FieldId> key, FieldId order_by);

  // Nothing may be pending.
  void ForgetIndex() { keyed_.ForgetIndex(); }

  // Both throw what made a commit fail, and are false if another writer has changed the table's schema or partitioning:
  // what is not committed must then be decoded again, after which the committer may be used again.
  [[nodiscard]] bool Submit(Checkpoint checkpoint);
  [[nodiscard]] bool Drain();

  // Waits as Drain() does, but reports nothing.
  void Wait();

  // Whether Submit() or Drain() has something to report.
  bool has_failed() const;

  CommitTotals totals() const;

 private:
  using Pending = std::variant<Checkpoint, std::string>;  // In memory, or where it is stored.

  void Run();
  void CommitOne(const Checkpoint& submitted);
  void Abandon(const std::deque<Pending>& pending);
  void Publish() const;
  bool Report(std::unique_lock<std::mutex>& lock);

  Options options_;
  std::shared_ptr<Storage> storage_;
  std::shared_ptr<Executor> executor_;

  // Used by the background task alone.
  Table table_;
  Ledger ledger_;
  std::optional<Rivals> rivals_;
  KeyedCommits keyed_;
  bool table_changed_ = false;
  bool is_turn_asked_ = false;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Pending> queue_;  // Behind the one being committed.
  bool running_ = false;
  bool is_committing_ = false;
  bool is_awaited_ = false;  // Ends a Prepare() that no checkpoint needs.
  std::exception_ptr error_;
  CommitTotals totals_;
  std::unique_ptr<Task> task_;  // Last, so that it ends before what it uses.
};

}  // namespace calve
