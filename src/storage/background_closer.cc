#include "storage/background_closer.h"

#include <algorithm>
#include <string>
#include <utility>

#include "storage/location.h"

namespace calve {

class BackgroundCloser::DeferredFile final : public OutputFile {
 public:
  DeferredFile(BackgroundCloser& closer, std::unique_ptr<OutputFile> file)
      : closer_(closer), location_(file->location()), file_(std::move(file)) {}

  const std::string& location() const override { return location_; }
  int64_t position() const override { return position_; }
  void Close() override { closer_.Start(std::move(file_)); }

  void Write(std::string_view bytes) override {
    file_->Write(bytes);
    position_ = file_->position();
  }

 private:
  BackgroundCloser& closer_;
  std::string location_;
  int64_t position_ = 0;
  std::unique_ptr<OutputFile> file_;
};

std::unique_ptr<OutputFile> BackgroundCloser::Defer(std::unique_ptr<OutputFile> file) {
  if (!IsRemote(file->location())) return file;
  return std::make_unique<DeferredFile>(*this, std::move(file));
}

void BackgroundCloser::Start(std::unique_ptr<OutputFile> file) {
  constexpr size_t kMostFiles = 32;
  constexpr int64_t kMostBytes = int64_t{8} << 20;  // Each is in memory while it is sent.
  const int64_t bytes = std::min(file->position(), kMostBytes);
  const std::scoped_lock lock(mutex_);
  while (closing_.size() >= kMostFiles || bytes_ + bytes > kMostBytes) JoinOldest();
  if (error_) std::rethrow_exception(error_);
  // Such work only waits, so it needs no share of the caller's threads.
  auto close = [owned = std::shared_ptr(std::move(file))]() mutable { std::exchange(owned, nullptr)->Close(); };
  closing_.push_back({.bytes = bytes, .task = SystemRuntime(1).executor->Spawn(std::move(close))});
  bytes_ += bytes;
}

void BackgroundCloser::JoinOldest() noexcept {
  try {
    closing_.front().task->Join();
  } catch (...) {
    if (!error_) error_ = std::current_exception();
  }
  bytes_ -= closing_.front().bytes;
  closing_.pop_front();
}

void BackgroundCloser::Settle() noexcept {
  const std::scoped_lock lock(mutex_);
  while (!closing_.empty()) JoinOldest();
}

void BackgroundCloser::Await() {
  Settle();
  const std::scoped_lock lock(mutex_);
  if (error_) std::rethrow_exception(error_);
}

}  // namespace calve
