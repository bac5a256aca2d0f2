#pragma once

#include <atomic>
#include <functional>

#include "base/runtime.h"

namespace calve {

// Tells an outage from a wrong address. Long jobs wait out kUnavailable, which is right only for a server that has
// answered before. Thread-safe.
class FirstContact {
 public:
  explicit FirstContact(Runtime runtime) : runtime_(std::move(runtime)) {}

  // Calls `connect`. Until it has once succeeded, kUnavailable is retried for a moment and then becomes kIo.
  void Connect(const std::function<void()>& connect);

 private:
  Runtime runtime_;
  std::atomic<bool> has_answered_ = false;
};

}  // namespace calve
