#pragma once

#include "base/runtime.h"

namespace calve {

struct RetryPolicy {
  int64_t retries = 4;
  Milliseconds min_wait{100};
  Milliseconds max_wait{60'000};
  Milliseconds total_timeout{1'800'000};

  // Asked during each wait; true ends the retries early.
  std::function<bool()> cancelled;
};

// Doubling waits with jitter, for one operation.
class Backoff {
 public:
  Backoff(RetryPolicy policy, Runtime runtime);

  // Sleeps before the next attempt. False once the retries or the time are spent.
  bool Wait();

 private:
  RetryPolicy policy_;
  Runtime runtime_;
  Milliseconds start_;
  Milliseconds next_wait_;
};

}  // namespace calve
