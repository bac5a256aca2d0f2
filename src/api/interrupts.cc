#include "api/interrupts.h"

#include <future>

#include "maintenance/compaction/work_limits.h"

namespace calve::api {
namespace {

constexpr Milliseconds kCheckInterval{50};

}  // namespace

void Interrupts::Poll() {
  if (!check_ || std::chrono::steady_clock::now() - checked_at_ < kCheckInterval) return;
  check_();
  checked_at_ = std::chrono::steady_clock::now();
}

void Interrupts::Run(std::atomic<bool>& stop, const std::function<void()>& work) const {
  if (!check_) {
    work();
    return;
  }
  std::future<void> done = std::async(std::launch::async, work);
  const auto is_done = [&] { return done.wait_for(kCheckInterval) == std::future_status::ready; };
  try {
    while (!is_done()) check_();
  } catch (...) {
    // Again and again, since the end of a SQL statement clears the flag.
    for (stop = true; !is_done();) stop = true;
    throw;
  }
  done.get();
}

void Interrupts::Run(const std::function<void(const Pace& pace)>& work) const {
  std::atomic<bool> stop = false;
  Run(stop, [&] {
    work([&] {
      if (stop) throw WorkStopped();
    });
  });
}

}  // namespace calve::api
