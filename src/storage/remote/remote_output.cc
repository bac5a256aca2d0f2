#include "storage/remote/remote_output.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <deque>
#include <optional>
#include <utility>

#include "base/log.h"
#include "storage/descriptor.h"
#include "storage/properties.h"
#include "storage/remote/allowance.h"
#include "storage/temporary_folder.h"

namespace calve {
namespace {

Allowance& UnsentBytes() {
  static Allowance allowance(int64_t{32} << 20);
  return allowance;
}

Allowance& BytesInFlight() {
  static Allowance allowance(int64_t{32} << 20);
  return allowance;
}

// The bytes of the next part: the start on disk, if memory has run out, and the rest in memory.
class PartBuffer {
 public:
  explicit PartBuffer(const Connection& connection) : connection_(connection) {}

  int64_t size() const { return on_disk_ + std::ssize(memory_); }

  void Append(std::string_view bytes) {
    constexpr size_t kFreeBytes = size_t{64} << 10;  // So that small writes are gathered in any case.
    if (memory_.size() + bytes.size() <= kFreeBytes || share_.Grow(std::ssize(bytes))) {
      memory_ += bytes;
      return;
    }
    Stage(TakeMemory());
    Stage(bytes);
  }

  std::string Take() {
    if (on_disk_ == 0) return TakeMemory();
    std::string bytes(size(), '\0');
    if (std::cmp_not_equal(file_->ReadAt(0, std::span(bytes).first(on_disk_)), on_disk_)) {
      Fail(ErrorKind::kIo, "{} was cut short", file_->path());
    }
    std::ranges::copy(TakeMemory(), bytes.begin() + std::exchange(on_disk_, 0));
    return bytes;
  }

 private:
  std::string TakeMemory() {
    share_.Clear();
    return std::exchange(memory_, {});
  }

  void Stage(std::string_view bytes) {
    if (!file_) {
      const std::string folder = FirstProperty(connection_.properties(), {"io.staging-dir", "s3.staging-dir"});
      const std::string name = Format("calve-upload-{}", connection_.runtime().random->Uuid());
      file_.emplace(JoinLocation(TemporaryFolder(folder), name), O_RDWR | O_CREAT | O_EXCL, 0600);
      unlink(file_->path().c_str());
    }
    file_->WriteAt(on_disk_, bytes);
    on_disk_ += std::ssize(bytes);
  }

  const Connection& connection_;
  Allowance::Share share_{UnsentBytes()};
  std::string memory_;
  std::optional<Descriptor> file_;
  int64_t on_disk_ = 0;
};

class RemoteOutput final : public OutputFile {
 public:
  explicit RemoteOutput(RemoteFile file)
      : file_(std::move(file)), traits_(file_.connection->traits(file_.location)), buffer_(*file_.connection) {}

  ~RemoteOutput() override {
    sending_.clear();
    if (is_kept_ || (!upload_ && !may_exist_)) return;
    try {
      file_.connection->Run("remove", location(), [&](ObjectStore& store) { Undo(store); });
    } catch (const std::exception& error) {
      Log(LogLevel::kWarning, Format("an unfinished file was left behind: {}", error.what()));
    }
  }

  const std::string& location() const override { return file_.location; }
  int64_t position() const override { return sent_ + buffer_.size(); }

  void Write(std::string_view bytes) override {
    while (!bytes.empty()) {
      // Not as soon as it is full: the last part must not be empty.
      if (buffer_.size() == traits_.part_bytes) SendPart(false);
      const std::string_view piece = bytes.substr(0, traits_.part_bytes - buffer_.size());
      buffer_.Append(piece);
      bytes.remove_prefix(piece.size());
    }
  }

  void Close() override {
    if (upload_) {
      SendPart(true);
      AwaitParts(0);
      const std::vector<std::string> receipts(receipts_.begin(), receipts_.end());
      may_exist_ = true;
      Run([&](ObjectStore& store) { Finish(store, receipts); });
    } else {
      const std::string bytes = buffer_.Take();
      sent_ = std::ssize(bytes);
      may_exist_ = true;
      Run([&](ObjectStore& store) { store.Put(file_.key, bytes, PutMode::kNew); });
    }
    is_kept_ = true;
  }

 private:
  struct Sending {
    Allowance::Share share{BytesInFlight()};
    std::unique_ptr<Task> task;
  };

  void Run(const std::function<void(ObjectStore&)>& attempt) { file_.connection->Run("write", location(), attempt); }

  void SendPart(bool is_last) {
    constexpr size_t kMostPartsAtOnce = 3;
    if (!upload_) Run([&](ObjectStore& store) { upload_ = store.BeginUpload(file_.key); });
    AwaitParts(traits_.parts_in_order ? 0 : kMostPartsAtOnce - 1);
    const UploadPart part{.number = static_cast<int>(receipts_.size()) + 1, .offset = sent_, .is_last = is_last};
    const int64_t size = buffer_.size();
    Sending& sending = sending_.emplace_back();
    const bool in_background = !is_last && sending.share.Grow(size);
    auto send = [this, part, &sending, &receipt = receipts_.emplace_back(), bytes = buffer_.Take()]() mutable {
      const std::string owned = std::move(bytes);  // Freed when sent, not when the task is next looked at.
      UploadPart whole = part;
      whole.bytes = owned;
      Run([&](ObjectStore& store) { receipt = store.PutPart(file_.key, *upload_, whole); });
      sending.share.Clear();
    };
    sent_ += size;
    if (in_background) {
      sending.task = file_.connection->runtime().executor->Spawn(std::move(send));
    } else {
      send();
    }
  }

  void AwaitParts(size_t most_left) {
    for (; sending_.size() > most_left; sending_.pop_front()) {
      if (sending_.front().task) sending_.front().task->Join();
    }
  }

  void Finish(ObjectStore& store, std::span<const std::string> receipts) {
    try {
      store.FinishUpload(file_.key, *upload_, receipts);
    } catch (const Error& error) {
      // An attempt whose reply was lost has ended the upload.
      if (error.kind() != ErrorKind::kNotFound || store.Head(file_.key).value_or(ObjectInfo()).size != sent_) throw;
    }
  }

  // One attempt, as the store has usually just failed several.
  void Undo(ObjectStore& store) {
    try {
      if (upload_) store.AbortUpload(file_.key, *upload_);
      if (may_exist_) store.Delete({&file_.key, 1});
    } catch (const Error& error) {
      if (may_exist_ && error.kind() != ErrorKind::kUnavailable) return;  // It refused the file too.
      throw Error(ErrorKind::kIo, error.what());
    }
  }

  RemoteFile file_;
  StoreTraits traits_;
  PartBuffer buffer_;
  int64_t sent_ = 0;
  std::optional<std::string> upload_;
  std::deque<std::string> receipts_;
  std::deque<Sending> sending_;
  bool may_exist_ = false;
  bool is_kept_ = false;
};

}  // namespace

std::unique_ptr<OutputFile> CreateRemoteOutput(RemoteFile file) {
  return std::make_unique<RemoteOutput>(std::move(file));
}

}  // namespace calve
