#include "flink/sink/sink_committer.h"

#include <algorithm>
#include <chrono>
#include <limits>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "table/commit/commit.h"
#include "table/commit/live_files.h"

namespace calve {
namespace {

// Shares of the committer's memory. The index and the keys being applied take most of the rest.
constexpr int64_t kMergedKeysShare = 16;
constexpr int64_t kUpkeepShare = 8;

constexpr Milliseconds kTimeBetweenPokes{1000};
constexpr Milliseconds kLongestRest{5000};

RetryPolicy WithCancellation(RetryPolicy policy, const std::atomic<bool>& closing) {
  policy.cancelled = [&closing] { return closing.load(); };
  return policy;
}

bool MayPass(const Error& error) {
  return error.kind() == ErrorKind::kUnavailable || error.kind() == ErrorKind::kOutcomeUnknown ||
         error.kind() == ErrorKind::kConflict;
}

// Flink cannot write a checkpoint again, and need not: files stay valid as a table's schema and partitioning evolve.
// Only a column that has been replaced, as by `calve retype`, would lose their values.
void FitToTable(Checkpoint& checkpoint, const Table& table) {
  const Schema& now = table.metadata().schema();
  const Schema& written = checkpoint.table.schema;
  if (!now.SameColumns(written)) {
    ForEachField(written.fields, [&](const Field& field) {
      const std::string name = written.NameOf(field.id);
      const Field* namesake = now.FindField(field.id) == nullptr ? now.FindField(name) : nullptr;
      if (namesake == nullptr || written.FindField(namesake->id) != nullptr) return;
      Fail(ErrorKind::kInvalid,
           "the column {} of {} has been replaced since rows were written, so their values would be lost. To commit "
           "them without it, rename the new column until the job has caught up",
           Quote(name), table.Label());
    });
  }
  checkpoint.table.schema = now;
  checkpoint.table.spec = table.metadata().spec();
}

// While a job is stopped, another engine may take its files for orphans.
void RequireFiles(Storage& storage, const Checkpoint& checkpoint) {
  for (const DataFile& file : checkpoint.files) {
    if (!storage.Stat(file.location)) Fail(ErrorKind::kNotFound, "{} is missing", file.location);
  }
}

// An overwrite replaces the partitions that it writes to, or all of a table that has none.
std::function<bool(const DataFile&)> FilesReplacedBy(const Checkpoint& checkpoint) {
  if (checkpoint.table.spec.is_unpartitioned()) return [](const DataFile&) { return true; };
  PartitionSet partitions;
  for (const DataFile& file : checkpoint.files) partitions.Add(file);
  return [partitions = std::move(partitions)](const DataFile& file) { return partitions.Contains(file); };
}

}  // namespace

SinkCommitter::SinkCommitter(Table table, Options options)
    : options_(std::move(options)),
      runtime_(table.runtime()),
      storage_(table.version().storage),
      run_id_(runtime_.random->Uuid()),
      table_label_(table.Label()),
      folder_(PendingFolderOf(table)),
      merger_(table, options_.memory_bytes / kMergedKeysShare),
      state_(options_.restored ? ParseSinkState(*options_.restored) : SinkState{.sink = options_.sink}),
      due_(state_.pending.size()),
      table_(std::move(table)),
      committer_(table_, {.run = {.stream = std::string(kFlinkStream), .run_id = run_id_},
                          .retry = WithCancellation(CommitRetryPolicy(table_), closing_),
                          .pending_folder = folder_,
                          .keeps_failed = true,
                          .keyed = {.stream = std::string(kFlinkStream),
                                    .memory_limit = options_.memory_bytes,
                                    .index_memory = [this] { return options_.memory_bytes / 2; },
                                    .spill_folder = options_.spill_folder,
                                    .cancelled = [this] { return closing_.load(); }}}),
      upkeep_(table_, {.memory_bytes = options_.memory_bytes / kUpkeepShare,
                       .spill_folder = options_.spill_folder,
                       .stopping = [this] { return closing_.load(); }}) {
  if (state_.committed == kEndOfInput) {
    Fail(ErrorKind::kUsage,
         "this savepoint is of a job that was drained, so it cannot go on. Start the job without it");
  }
  has_ended_before_ = !options_.restored && CursorInTable(table_, state_) == kEndOfInput;
  if (!has_ended_before_) SkipCommitted();
  if (!options_.key.empty() && !has_ended_before_) {
    if (const auto columns = KeyColumnsOf(table_.metadata().schema(), options_.key, "")) {
      committer_.Prepare(columns->key, 0);
    }
  }
  task_ = runtime_.executor->Spawn([this] { Run(); });
}

SinkCommitter::~SinkCommitter() { Stop(closing_); }

void SinkCommitter::Stop(std::atomic<bool>& flag) {
  {
    const std::scoped_lock lock(mutex_);
    flag = true;
  }
  changed_.notify_all();
  task_.reset();
}

void SinkCommitter::Add(std::string_view writer_result) {
  if (!has_ended_before_) merger_.Add(writer_result);
}

std::string SinkCommitter::Snapshot(int64_t checkpoint) {
  if (options_.overwrites) Fail(ErrorKind::kUsage, "an overwrite is one commit, so its job can take no checkpoint");
  std::unique_lock lock(mutex_);
  ThrowIfFailed();
  if (has_ended_before_) {
    Fail(ErrorKind::kUsage, "an earlier attempt of this job has ended its input, so this one commits nothing to {}",
         table_label_);
  }
  if (last_ && IsDue()) Fail(ErrorKind::kUsage, "the job has ended, and its last commit is still on its way");
  // Even an empty first checkpoint is committed, so that every savepoint has a snapshot to roll back to.
  if (!merger_.empty() || (state_.committed.empty() && state_.pending.empty())) {
    lock.unlock();
    std::string location = StoreCheckpoint(*storage_, folder_, run_id_, merger_.Take(checkpoint));
    merger_.DeleteWritersLogs();
    lock.lock();
    state_.pending.push_back({.checkpoint = checkpoint, .location = std::move(location)});
  }
  return SerializeSinkState(state_);
}

void SinkCommitter::Complete(int64_t checkpoint) {
  const std::scoped_lock lock(mutex_);
  ThrowIfFailed();
  while (due_ < state_.pending.size() && state_.pending[due_].checkpoint <= checkpoint) ++due_;
  changed_.notify_all();
}

void SinkCommitter::EndInput() {
  const std::scoped_lock lock(mutex_);
  if (has_ended_before_ || last_) return;
  last_ = merger_.Take(std::numeric_limits<int64_t>::max());
  if (options_.overwrites) last_->replaces = FilesReplacedBy(*last_);
  state_.pending.push_back({.checkpoint = last_->number, .location = std::string(kEndOfInput)});
  due_ = state_.pending.size();
  changed_.notify_all();
}

bool SinkCommitter::AwaitCommits(Milliseconds patience) {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, patience, [&] { return !IsDue() || error_; });
  ThrowIfFailed();
  return !IsDue();
}

void SinkCommitter::Finish() {
  Stop(finishing_);
  merger_.DeleteWritersLogs();
  upkeep_.Finish(committer_.totals().commits);
}

SinkCommitter::Status SinkCommitter::status() const {
  const std::scoped_lock lock(mutex_);
  Status status = status_;
  status.pending = std::ssize(state_.pending);
  status.totals = committer_.totals();
  return status;
}

bool SinkCommitter::IsDue() const { return due_ > 0; }

void SinkCommitter::ThrowIfFailed() const {
  if (error_) std::rethrow_exception(error_);
}

void SinkCommitter::Run() {
  try {
    for (std::unique_lock lock(mutex_); !closing_ && !finishing_; lock.lock()) {
      changed_.wait_for(lock, kTimeBetweenPokes, [&] { return IsDue() || closing_ || finishing_; });
      const bool is_due = IsDue() && !closing_;
      lock.unlock();
      if (is_due) CommitPatiently();
      if (!options_.overwrites) upkeep_.Poke(committer_.totals().commits);
    }
  } catch (const std::exception&) {
    const std::scoped_lock lock(mutex_);
    error_ = std::current_exception();
    changed_.notify_all();
  }
}

// After a failure the table decides: the commit may have landed, or a rival of this job may have made it.
void SinkCommitter::CommitPatiently() {
  RetryPolicy policy = WithCancellation(CommitRetryPolicy(table_), closing_);
  policy.retries = std::numeric_limits<int64_t>::max();
  policy.max_wait = kLongestRest;
  for (Backoff backoff(std::move(policy), runtime_);;) {
    try {
      CommitNext();
      return;
    } catch (const Error& error) {
      if (closing_) return;
      try {
        table_.Refresh();
        if (SkipCommitted()) return;
      } catch (const Error& second) {
        if (second.kind() != ErrorKind::kUnavailable) throw;
      }
      {
        const std::scoped_lock lock(mutex_);
        ++status_.failed_commits;
      }
      if (!MayPass(error)) throw;
      Log(LogLevel::kWarning, Format("a checkpoint is safe on storage, and waits to be committed: {}", error.what()));
      if (!backoff.Wait()) throw;
    }
  }
}

Checkpoint SinkCommitter::Load(const PendingLink& link) const {
  try {
    if (link.location == kEndOfInput) return *last_;
    Checkpoint checkpoint = LoadCheckpoint(*storage_, link.location);
    if (!link.cursor().starts_with(run_id_)) RequireFiles(*storage_, checkpoint);
    return checkpoint;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kNotFound) throw;
    throw error.At(
        Format("checkpoint {} is neither in {} nor on storage. The table was rolled back past it, or "
               "another engine's orphan removal has taken it",
               link.checkpoint, table_.Label()));
  }
}

void SinkCommitter::CommitNext() {
  const Milliseconds began = runtime_.clock->Monotonic();
  std::unique_lock lock(mutex_);
  const PendingLink link = state_.pending.front();
  const Advance advance{.before = state_.PositionAt(state_.committed), .after = state_.PositionAt(link.cursor())};
  lock.unlock();
  for (bool fits = false; !fits;) {
    Checkpoint checkpoint = Load(link);
    checkpoint.advances = {advance};
    FitToTable(checkpoint, table_);
    fits = committer_.Submit(std::move(checkpoint)) && committer_.Drain();
    if (!fits) table_.Refresh();
  }
  lock.lock();
  status_.last_commit_ms = (runtime_.clock->Monotonic() - began).count();
  lock.unlock();
  NoteCommitted(1);
}

bool SinkCommitter::SkipCommitted() {
  std::unique_lock lock(mutex_);
  const SinkState state = state_;
  lock.unlock();
  const size_t links = CountCommitted(table_, state);
  NoteCommitted(links);
  return links > 0;
}

void SinkCommitter::NoteCommitted(size_t links) {
  for (; links > 0; --links) {
    std::unique_lock lock(mutex_);
    const PendingLink link = state_.pending.front();
    lock.unlock();
    if (link.location != kEndOfInput) DeleteStoredCheckpoint(*storage_, link.location);
    lock.lock();
    state_.committed = link.cursor();
    state_.pending.pop_front();
    due_ -= std::min<size_t>(due_, 1);
    changed_.notify_all();
  }
}

}  // namespace calve
