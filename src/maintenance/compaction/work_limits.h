#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "table/commit/commit.h"

namespace calve {

// What WorkLimits::pace throws to end the work. Nothing uncommitted is left behind.
struct WorkStopped : std::exception {
  const char* what() const noexcept override { return "the work was stopped"; }
};

// What maintenance may use, and how it shares a table with other work.
struct WorkLimits {
  int64_t memory_bytes = int64_t{512} << 20;
  std::string spill_folder;  // Empty: the system's temporary folder.
  int threads = 0;           // 0: all that the executor has.

  // Called between small pieces of work, from any thread, and never during a commit. It may sleep or throw WorkStopped.
  std::function<void()> pace = [] {};

  std::function<void(Table&, const Change&)> commit = [](Table& table, const Change& change) { Commit(table, change); };
};

// Another executor, with at most `threads` of its threads if that is not 0.
class LimitedExecutor final : public Executor {
 public:
  LimitedExecutor(const Runtime& runtime, int threads)
      : all_(runtime.executor),
        threads_(threads > 0 && threads < all_->concurrency() ? threads : all_->concurrency()) {}

  int concurrency() const override { return threads_; }
  std::unique_ptr<Task> Spawn(std::function<void()> work) override { return all_->Spawn(std::move(work)); }

 private:
  std::shared_ptr<Executor> all_;
  int threads_;
};

}  // namespace calve
