#include "base/backoff.h"

#include <algorithm>
#include <utility>

namespace calve {

Backoff::Backoff(RetryPolicy policy, Runtime runtime)
    : policy_(std::move(policy)),
      runtime_(std::move(runtime)),
      start_(runtime_.clock->Monotonic()),
      next_wait_(std::max(policy_.min_wait, Milliseconds(1))) {}

bool Backoff::Wait() {
  if (policy_.retries-- <= 0 || runtime_.clock->Monotonic() - start_ >= policy_.total_timeout) return false;
  // Up to half as long again, so that writers who collided do not collide once more.
  Milliseconds left = next_wait_ + Milliseconds(runtime_.random->Next() % ((next_wait_.count() / 2) + 1));
  next_wait_ = std::max(std::min(next_wait_ * 2, policy_.max_wait), Milliseconds(1));
  constexpr Milliseconds kSlice{100};
  for (; left > Milliseconds::zero(); left -= kSlice) {
    if (policy_.cancelled && policy_.cancelled()) return false;
    runtime_.clock->Sleep(std::min(left, kSlice));
  }
  return true;
}

}  // namespace calve
