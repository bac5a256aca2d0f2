#include "stream/commit/committer.h"

#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "maintenance/upkeep/turn_request.h"
#include "stream/dead_letters/publish.h"
#include "stream/keyed/key_log.h"
#include "stream/query/merged_checkpoint.h"
#include "table/commit/commit.h"

namespace calve {

Committer::Committer(Table table, Options options)
    : options_(std::move(options)),
      storage_(table.version().storage),
      executor_(table.runtime().executor),
      table_(std::move(table)),
      keyed_(options_.keyed) {
  if (!options_.overwrites) rivals_.emplace(table_, options_.run.stream);
}

CommitTotals Committer::totals() const {
  const std::scoped_lock lock(mutex_);
  return totals_;
}

bool Committer::has_failed() const {
  const std::scoped_lock lock(mutex_);
  return error_ != nullptr;
}

void Committer::Prepare(std::vector<FieldId> key, FieldId order_by) {
  running_ = true;
  task_ = executor_->Spawn([this, key = std::move(key), order_by] {
    keyed_.Prepare(table_, key, order_by, [this] {
      if (options_.keyed.cancelled && options_.keyed.cancelled()) return true;
      const std::scoped_lock lock(mutex_);
      return is_awaited_ && queue_.empty();
    });
    Run();
  });
}

void Committer::Wait() {
  std::unique_lock lock(mutex_);
  is_awaited_ = true;
  lock.unlock();
  task_.reset();
}

void Committer::Publish() const {
  if (options_.on_progress) options_.on_progress(totals_, std::ssize(queue_) + (is_committing_ ? 1 : 0));
}

bool Committer::Submit(Checkpoint checkpoint) {
  std::unique_lock lock(mutex_);
  const bool has_room = changed_.wait_for(lock, options_.patience, [&] { return queue_.empty(); });
  const bool stays_in_memory = !checkpoint.deltas.empty();
  changed_.wait(lock, [&] { return queue_.size() < (stays_in_memory ? 1 : options_.most_pending); });
  Pending pending = std::move(checkpoint);
  if (!has_room && !stays_in_memory) {
    lock.unlock();
    try {
      pending = StoreCheckpoint(*storage_, options_.pending_folder, options_.run.run_id, std::get<Checkpoint>(pending));
    } catch (const Error&) {
      Abandon({std::move(pending)});
      throw;
    }
    lock.lock();
  }
  if (error_) {
    Abandon({std::move(pending)});
    return Report(lock);
  }
  queue_.push_back(std::move(pending));
  Publish();
  if (!std::exchange(running_, true)) {
    lock.unlock();
    task_ = executor_->Spawn([this] { Run(); });
  }
  return true;
}

bool Committer::Drain() {
  std::unique_lock lock(mutex_);
  return Report(lock);
}

bool Committer::Report(std::unique_lock<std::mutex>& lock) {
  is_awaited_ = true;
  changed_.wait(lock, [&] { return !running_; });
  if (!error_) return true;
  if (!table_changed_) std::rethrow_exception(options_.keeps_failed ? std::exchange(error_, nullptr) : error_);
  error_ = nullptr;
  return false;
}

void Committer::Run() {
  std::unique_lock lock(mutex_);
  while (!queue_.empty()) {
    Pending next = std::move(queue_.front());
    queue_.pop_front();
    is_committing_ = true;
    changed_.notify_all();
    lock.unlock();
    table_changed_ = false;
    try {
      const auto* stored = std::get_if<std::string>(&next);
      CommitOne(stored != nullptr ? LoadCheckpoint(*storage_, *stored) : std::get<Checkpoint>(next));
      if (stored != nullptr) DeleteStoredCheckpoint(*storage_, *stored);
      lock.lock();
    } catch (const std::exception& failure) {
      // Only our own errors say that the commit certainly failed.
      const auto* error = dynamic_cast<const Error*>(&failure);
      const bool in_doubt = error == nullptr || error->kind() == ErrorKind::kOutcomeUnknown;
      lock.lock();
      table_changed_ &= !in_doubt;
      error_ = std::current_exception();
      queue_.push_front(std::move(next));
      if (!in_doubt) Abandon(queue_);
      queue_.clear();
    }
    is_committing_ = false;
    Publish();
  }
  running_ = false;
  changed_.notify_all();
}

void Committer::CommitOne(const Checkpoint& submitted) {
  bool came_before = false;
  std::optional<Checkpoint> merged;  // By the last attempt.
  const auto change = [&](Attempt& attempt) {
    came_before = IsCommitted(submitted, attempt.table(), options_.run);
    if (came_before) return;
    CheckPositions(submitted, attempt.table(), options_.run.stream, ledger_);
    if (rivals_) rivals_->Check(submitted, attempt.table(), ledger_);
    table_changed_ = !StillFits(submitted, attempt.table());
    if (table_changed_) Fail(ErrorKind::kConflict, "another writer changed the schema or partitioning");
    if (!submitted.deltas.empty()) {
      if (merged && merged->keys) storage_->DeleteQuietly(ScratchOf(*merged->keys));
      merged = MergeCheckpoint(attempt, submitted, *options_.merge, keyed_, options_.pending_folder,
                               options_.keyed.memory_limit);
    }
    StageCheckpoint(attempt, merged ? *merged : submitted, options_.run, ledger_, keyed_);
  };
  CommitGivingTurn(table_, change, options_.retry, is_turn_asked_);
  if (came_before) return;
  const Checkpoint& checkpoint = merged ? *merged : submitted;

  // Nothing from here on may throw: the checkpoint would be taken for failed, and its files deleted.
  const ChangeCounts changes = checkpoint.keys ? keyed_.NoteCommitted(*storage_, checkpoint) : ChangeCounts();
  try {
    if (rivals_) rivals_->NoteCommitted(checkpoint);
    if (options_.on_commit) options_.on_commit(checkpoint.number);
    if (checkpoint.letters) PublishLetters(table_, options_.run.stream);
  } catch (const std::exception& error) {
    Log(LogLevel::kWarning, Format("the dead letters are safe but not yet in their table: {}", error.what()));
  }
  const std::scoped_lock lock(mutex_);
  totals_.bad_records += checkpoint.letters ? checkpoint.letters->count : 0;
  totals_.last_checkpoint = checkpoint.number;
  ++totals_.commits;
  totals_.changes += changes;
  totals_.records += checkpoint.records;
  totals_.files += std::ssize(checkpoint.files);
  for (const DataFile& file : checkpoint.files) totals_.file_bytes += file.file_size;
}

void Committer::Abandon(const std::deque<Pending>& pending) {
  if (options_.keeps_failed) return;
  for (const Pending& one : pending) {
    if (const auto* stored = std::get_if<std::string>(&one)) {
      try {
        DeleteFilesOf(*storage_, LoadCheckpoint(*storage_, *stored));
      } catch (const Error& error) {
        Log(LogLevel::kWarning, Format("unused data files were left behind: {}", error.what()));
      }
      DeleteStoredCheckpoint(*storage_, *stored);
    } else {
      DeleteFilesOf(*storage_, std::get<Checkpoint>(one));
    }
  }
}

}  // namespace calve
