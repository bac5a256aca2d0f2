#pragma once

#include <atomic>
#include <chrono>
#include <functional>

namespace calve::api {

// ConnectOptions::check_interrupt, for one call.
class Interrupts {
 public:
  explicit Interrupts(std::function<void()> check) : check_(std::move(check)) {}

  // For work on the caller's thread. It checks only if the last check was a while ago.
  void Poll();

  // Runs `work` on another thread while this one checks. If the check throws, this sets `stop`, waits for the work, and
  // passes that exception on.
  void Run(std::atomic<bool>& stop, const std::function<void()>& work) const;

  // The same for work that calls `pace` now and then, which throws once it is to stop.
  using Pace = std::function<void()>;
  void Run(const std::function<void(const Pace& pace)>& work) const;

 private:
  std::function<void()> check_;
  std::chrono::steady_clock::time_point checked_at_ = std::chrono::steady_clock::now();
};

}  // namespace calve::api
