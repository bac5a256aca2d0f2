#pragma once

#include <cstdint>
#include <deque>
#include <exception>
#include <memory>
#include <mutex>

#include "base/runtime.h"
#include "storage/storage.h"

namespace calve {

// Closes remote files side by side, so that many cost one round trip. Thread-safe. Destroying it waits for them.
class BackgroundCloser {
 public:
  // A file whose Close() may return before it is durable, and leave its error to Await(). A local one stays as it is.
  // It must not outlive this object.
  std::unique_ptr<OutputFile> Defer(std::unique_ptr<OutputFile> file);

  // Waits for the files closed so far. If any has failed, this and every later call throws its error.
  void Await();

  // The same without the error, before the files are deleted.
  void Settle() noexcept;

 private:
  class DeferredFile;

  struct Closing {
    int64_t bytes = 0;
    std::unique_ptr<Task> task;
  };

  void Start(std::unique_ptr<OutputFile> file);
  void JoinOldest() noexcept;

  std::mutex mutex_;
  std::deque<Closing> closing_;
  int64_t bytes_ = 0;
  std::exception_ptr error_;
};

}  // namespace calve
