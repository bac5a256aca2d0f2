#include "table/scan/ordered_reader.h"

#include <arrow/record_batch.h>

#include <algorithm>
#include <condition_variable>
#include <exception>
#include <mutex>

#include "data/arrow_columns.h"

namespace calve {
namespace {

constexpr int64_t kReadAheadBytes = int64_t{384} << 20;  // Shared among the threads.
constexpr int64_t kLeastReadAheadBytes = int64_t{16} << 20;

}  // namespace

// Reads one split in the background. The work never waits for its reader, since an executor may run it inline: with a
// full queue it ends, and is started again when there is room.
class OrderedReader::ReadAhead {
 public:
  ReadAhead(Executor& executor, const TaskReader& reader, std::shared_ptr<const FileTask> task, FileSplit split)
      : executor_(&executor),
        reader_(&reader),
        task_(std::move(task)),
        split_(std::move(split)),
        budget_(std::max(kLeastReadAheadBytes, kReadAheadBytes / executor.concurrency())),
        work_(executor.Spawn([this] { Fill(); })) {}

  ~ReadAhead() {
    const std::scoped_lock lock(mutex_);
    budget_ = 0;
  }

  // Null at the end.
  Batch Take() {
    std::unique_lock lock(mutex_);
    budget_ = std::min(budget_, kLeastReadAheadBytes);  // From now on, a long queue would only go cold.
    if (state_ == State::kPaused && queued_bytes_ <= budget_ / 2) {
      state_ = State::kRunning;
      lock.unlock();
      work_ = executor_->Spawn([this] { Fill(); });
      lock.lock();
    }
    changed_.wait(lock, [this] { return !queue_.empty() || state_ == State::kEnded; });
    if (queue_.empty()) {
      if (error_) std::rethrow_exception(error_);
      return nullptr;
    }
    auto [batch, bytes] = std::move(queue_.front());
    queue_.pop_front();
    queued_bytes_ -= bytes;
    return batch;
  }

 private:
  enum class State : uint8_t { kRunning, kPaused, kEnded };

  void Fill() {
    std::exception_ptr error;
    try {
      if (!next_) next_ = reader_->Open(*task_, split_);
      while (Batch batch = next_()) {
        if (!Offer(std::move(batch))) return;
      }
    } catch (...) {
      error = std::current_exception();
    }
    next_ = nullptr;
    const std::scoped_lock lock(mutex_);
    error_ = error;
    state_ = State::kEnded;
    changed_.notify_one();
  }

  // Whether there is room for more.
  bool Offer(Batch batch) {
    constexpr int64_t kEmptyBatchBytes = 1024;
    const int64_t bytes = MemoryOf(*batch) + kEmptyBatchBytes;
    const std::scoped_lock lock(mutex_);
    queue_.emplace_back(std::move(batch), bytes);
    queued_bytes_ += bytes;
    if (queued_bytes_ >= budget_) state_ = State::kPaused;
    changed_.notify_one();
    return state_ == State::kRunning;
  }

  Executor* executor_;
  const TaskReader* reader_;
  std::shared_ptr<const FileTask> task_;
  FileSplit split_;
  std::move_only_function<Batch()> next_;

  std::mutex mutex_;  // Guards the six below.
  std::condition_variable changed_;
  State state_ = State::kRunning;
  std::deque<std::pair<Batch, int64_t>> queue_;
  int64_t queued_bytes_ = 0;
  int64_t budget_;
  std::exception_ptr error_;

  std::unique_ptr<Task> work_;  // Last, so that it ends before what it uses.
};

OrderedReader::OrderedReader(Executor& executor, const TaskReader& reader, std::function<bool(const Batch&)> consume)
    : executor_(&executor), reader_(&reader), consume_(std::move(consume)) {}

OrderedReader::~OrderedReader() = default;

bool OrderedReader::Add(FileTask task) {
  const auto shared = std::make_shared<const FileTask>(std::move(task));
  for (const FileSplit& split : SplitsOf(shared->data.file)) {
    if (!wanted_) break;
    window_.push_back(std::make_unique<ReadAhead>(*executor_, *reader_, shared, split));
    if (std::ssize(window_) > executor_->concurrency()) DrainOldest();
  }
  return wanted_;
}

void OrderedReader::Finish() {
  while (wanted_ && !window_.empty()) DrainOldest();
}

void OrderedReader::DrainOldest() {
  while (wanted_) {
    const Batch batch = window_.front()->Take();
    if (!batch) break;
    wanted_ = consume_(batch);
  }
  window_.pop_front();
}

}  // namespace calve
