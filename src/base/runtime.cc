#include "base/runtime.h"

#include <sched.h>
#include <sys/random.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "base/error.h"

namespace calve {
namespace {

class SystemClock final : public Clock {
 public:
  int64_t WallMillis() override { return Since<std::chrono::system_clock>().count(); }
  Milliseconds Monotonic() override { return Since<std::chrono::steady_clock>(); }
  void Sleep(Milliseconds duration) override { std::this_thread::sleep_for(duration); }

 private:
  template <typename Source>
  static Milliseconds Since() {
    return std::chrono::duration_cast<Milliseconds>(Source::now().time_since_epoch());
  }
};

// Keeps no state, so a forked process cannot repeat its parent's ids.
class SystemRandom final : public Random {
 public:
  uint64_t Next() override {
    uint64_t value = 0;
    while (getrandom(&value, sizeof value, 0) != sizeof value) {
      if (errno != EINTR) FailWithErrno(errno, "read", "the system's randomness");
    }
    return value;
  }
};

class ThreadTask final : public Task {
 public:
  explicit ThreadTask(std::function<void()> work)
      : thread_([this, work = std::move(work)] {
          try {
            work();
          } catch (...) {
            error_ = std::current_exception();
          }
        }) {}

  void Join() override {
    if (thread_.joinable()) thread_.join();
    if (error_) std::rethrow_exception(error_);
  }

 private:
  std::exception_ptr error_;
  std::jthread thread_;
};

// A thread for each task: tasks are few and long, and with no pool, one that blocks cannot starve another.
class ThreadExecutor final : public Executor {
 public:
  explicit ThreadExecutor(int threads) : threads_(threads) {}
  int concurrency() const override { return threads_; }
  std::unique_ptr<Task> Spawn(std::function<void()> work) override {
    return std::make_unique<ThreadTask>(std::move(work));
  }

 private:
  int threads_;
};

int UsableCores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

}  // namespace

std::string Random::Uuid() {
  const uint64_t high = (Next() & ~uint64_t{0xF000}) | 0x4000;
  const uint64_t low = (Next() >> 2) | (uint64_t{1} << 63);
  return Format("{:08x}-{:04x}-{:04x}-{:04x}-{:012x}", high >> 32, (high >> 16) & 0xFFFF, high & 0xFFFF, low >> 48,
                low & 0xFFFF'FFFF'FFFF);
}

int64_t Random::PositiveId() { return std::max<int64_t>(1, static_cast<int64_t>(Next() >> 1)); }

void Executor::ParallelFor(size_t count, const std::function<void(size_t)>& body) {
  std::atomic<size_t> next = 0;
  std::mutex mutex;
  std::exception_ptr error;
  size_t error_index = count;
  const auto work = [&] {
    for (size_t index = next++; index < count; index = next++) {
      try {
        body(index);
      } catch (...) {
        next = count;
        const std::scoped_lock lock(mutex);
        if (index > error_index) return;
        error_index = index;
        error = std::current_exception();
      }
    }
  };
  {
    std::vector<std::unique_ptr<Task>> helpers;
    for (size_t i = 1; i < std::min<size_t>(count, concurrency()); ++i) helpers.push_back(Spawn(work));
    work();
  }
  if (error) std::rethrow_exception(error);
}

Runtime SystemRuntime(int threads) {
  return {.clock = std::make_shared<SystemClock>(),
          .random = std::make_shared<SystemRandom>(),
          .executor = std::make_shared<ThreadExecutor>(threads > 0 ? threads : UsableCores())};
}

}  // namespace calve
