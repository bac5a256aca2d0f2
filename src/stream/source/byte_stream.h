#pragma once

#include <memory>
#include <span>
#include <string>

#include "base/error.h"
#include "storage/storage.h"

namespace calve {

// The input is corrupt, so what has been read from it cannot be trusted either.
class DamagedInput : public Error {
 public:
  explicit DamagedInput(const std::string& message) : Error(ErrorKind::kInvalid, message) {}
};

// Bytes read from start to end by one thread at a time.
class ByteStream {
 public:
  virtual ~ByteStream() = default;

  // Reads what is at hand, after a short wait at most. 0 means the end if ended(), and otherwise nothing yet.
  virtual size_t Read(std::span<char> out) = 0;
  virtual bool ended() const = 0;

  // Whether it has ended in a way that shows its last line to be whole, as a compressed file does.
  virtual bool is_final() const { return false; }

  // About how much is left, for sizing buffers. Nothing if unknown.
  virtual std::optional<int64_t> remaining() const { return std::nullopt; }

  // Passes over `count` bytes without reading them, if the stream can. If not, it stays where it is.
  virtual bool Skip(int64_t /*count*/) { return false; }
};

// A stream whose first bytes can be looked at before they are read.
class PeekingStream final : public ByteStream {
 public:
  explicit PeekingStream(std::shared_ptr<ByteStream> input) : input_(std::move(input)) {}

  // The first `count` bytes, or as many as are at hand. Only before the first Read().
  std::string_view Peek(size_t count);
  bool has_peeked_all() const { return input_->ended() || error_; }

  size_t Read(std::span<char> out) override;
  bool ended() const override { return taken_ == head_.size() && !error_ && input_->ended(); }
  bool is_final() const override { return input_->is_final(); }
  std::optional<int64_t> remaining() const override;
  bool Skip(int64_t count) override;

 private:
  std::shared_ptr<ByteStream> input_;
  std::string head_;
  size_t taken_ = 0;
  std::exception_ptr error_;  // Met while peeking. It is thrown when reading gets there.
};

// Ends at the size that the file had when it was opened.
std::unique_ptr<ByteStream> StreamOfFile(std::unique_ptr<InputFile> file);

// Standard input for "-", or else the named pipe or device at the path. While `paused`, it gives nothing.
std::unique_ptr<ByteStream> StreamOfPipe(const std::string& path, const bool& paused);

// Reads until it has `count` bytes or the stream has no more at hand.
std::string ReadUpTo(ByteStream& stream, size_t count);

}  // namespace calve
