#include "stream/source/byte_stream.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/error.h"
#include "storage/descriptor.h"

namespace calve {
namespace {

class FileStream final : public ByteStream {
 public:
  explicit FileStream(std::unique_ptr<InputFile> file) : file_(std::move(file)), end_(file_->size()) {}

  size_t Read(std::span<char> out) override {
    const size_t wanted = std::min<size_t>(out.size(), end_ - offset_);
    const size_t count = file_->ReadSome(offset_, out.first(wanted));
    if (count < wanted) Fail(ErrorKind::kUnavailable, "{} was cut short while it was being read", file_->location());
    offset_ += static_cast<int64_t>(count);
    return count;
  }

  bool ended() const override { return offset_ == end_; }
  std::optional<int64_t> remaining() const override { return end_ - offset_; }

  bool Skip(int64_t count) override {
    offset_ = std::min(offset_ + count, end_);
    return true;
  }

 private:
  std::unique_ptr<InputFile> file_;
  int64_t offset_ = 0;
  int64_t end_;
};

class PipeStream final : public ByteStream {
 public:
  PipeStream(const std::string& path, const bool& paused) : paused_(paused) {
    if (path != "-") named_.emplace(path, O_RDONLY | O_NONBLOCK);
    fcntl(fd(), F_SETPIPE_SZ, 1 << 20);  // Fewer wake-ups. It fails harmlessly on anything but a pipe.
  }

  size_t Read(std::span<char> out) override {
    constexpr int kWaitMillis = 20;
    pollfd request{.fd = fd(), .events = POLLIN};
    if (ended_ || paused_ || out.empty() || poll(&request, 1, kWaitMillis) <= 0) return 0;
    const ssize_t count = read(fd(), out.data(), out.size());
    if (count < 0 && (errno == EINTR || errno == EAGAIN)) return 0;
    if (count < 0) FailWithErrno(errno, "read", named_ ? named_->path() : "standard input");
    ended_ = count == 0;
    return count;
  }

  bool ended() const override { return ended_; }

 private:
  int fd() const { return named_ ? named_->fd() : STDIN_FILENO; }

  const bool& paused_;
  std::optional<Descriptor> named_;
  bool ended_ = false;
};

}  // namespace

std::string_view PeekingStream::Peek(size_t count) {
  try {
    for (size_t read = 1; read > 0 && head_.size() < count && !has_peeked_all();) {
      const size_t wanted = count - head_.size();
      std::string block(std::min<size_t>(wanted, input_->remaining().value_or(wanted)), '\0');
      read = input_->Read(block);
      head_.append(block, 0, read);
    }
  } catch (const DamagedInput&) {
    throw;
  } catch (const Error&) {
    error_ = std::current_exception();
  }
  return std::string_view(head_).substr(0, count);
}

size_t PeekingStream::Read(std::span<char> out) {
  if (taken_ == head_.size() && error_) std::rethrow_exception(error_);
  if (taken_ == head_.size()) return input_->Read(out);
  const size_t count = head_.copy(out.data(), out.size(), taken_);
  taken_ += count;
  return count;
}

std::optional<int64_t> PeekingStream::remaining() const {
  return input_->remaining().transform(
      [&](int64_t rest) { return rest + static_cast<int64_t>(head_.size() - taken_); });
}

bool PeekingStream::Skip(int64_t count) {
  const auto in_head = std::min<int64_t>(count, static_cast<int64_t>(head_.size() - taken_));
  if (in_head < count && !input_->Skip(count - in_head)) return false;
  taken_ += in_head;
  return true;
}

std::unique_ptr<ByteStream> StreamOfFile(std::unique_ptr<InputFile> file) {
  return std::make_unique<FileStream>(std::move(file));
}

std::unique_ptr<ByteStream> StreamOfPipe(const std::string& path, const bool& paused) {
  return std::make_unique<PipeStream>(path, paused);
}

std::string ReadUpTo(ByteStream& stream, size_t count) {
  std::string bytes(std::min<size_t>(count, stream.remaining().value_or(count)), '\0');
  size_t filled = 0;
  while (filled < bytes.size()) {
    const size_t read = stream.Read(std::span(bytes).subspan(filled));
    if (read == 0) break;
    filled += read;
  }
  bytes.resize(filled);
  return bytes;
}

}  // namespace calve
