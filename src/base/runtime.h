#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

namespace calve {

using Milliseconds = std::chrono::milliseconds;

// The clock, randomness and executor are interfaces so that a simulation can replace them. All are thread-safe.
class Clock {
 public:
  virtual ~Clock() = default;
  virtual int64_t WallMillis() = 0;      // Since 1970. May jump.
  virtual Milliseconds Monotonic() = 0;  // Since an arbitrary start. Never goes back.
  virtual void Sleep(Milliseconds duration) = 0;
};

class Random {
 public:
  virtual ~Random() = default;
  virtual uint64_t Next() = 0;

  std::string Uuid();    // Version 4, as text.
  int64_t PositiveId();  // For snapshot ids.
};

// Work running in the background. Destroying it waits for it and drops its error.
class Task {
 public:
  virtual ~Task() = default;
  virtual void Join() = 0;  // Waits, and rethrows what the work threw.
};

class Executor {
 public:
  virtual ~Executor() = default;

  // How many threads can usefully compute at once.
  virtual int concurrency() const = 0;

  // Starts `work`, which may block. An executor may run it to its end before returning, so work must not wait for
  // anything that its spawner does afterwards.
  virtual std::unique_ptr<Task> Spawn(std::function<void()> work) = 0;

  // Calls body(0) to body(count - 1), taken in order by up to concurrency() threads, the caller's among them. After a
  // throw no further index starts, and the error of the lowest index is rethrown once the rest have ended.
  void ParallelFor(size_t count, const std::function<void(size_t)>& body);
};

struct Runtime {
  std::shared_ptr<Clock> clock;
  std::shared_ptr<Random> random;
  std::shared_ptr<Executor> executor;
};

// The real clock, the system's randomness, and `threads` threads (0: one for each core this process may use).
Runtime SystemRuntime(int threads = 0);

}  // namespace calve
