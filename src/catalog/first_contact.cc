#include "catalog/first_contact.h"

#include "base/backoff.h"
#include "base/error.h"

namespace calve {

void FirstContact::Connect(const std::function<void()>& connect) {
  Backoff backoff({.retries = 5, .min_wait = Milliseconds(20), .total_timeout = Milliseconds(2'000)}, runtime_);
  while (true) {
    try {
      connect();
      has_answered_ = true;
      return;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kUnavailable || has_answered_) throw;
      if (!backoff.Wait()) Fail(ErrorKind::kIo, "{}. Check the address, and that the server is running", error.what());
    }
  }
}

}  // namespace calve
