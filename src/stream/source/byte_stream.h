#pragma once

#include <memory>
#include <span>
#include <string>

#include "storage/storage.h"

namespace calve {

// Bytes read from start to end by one thread at a time.
class ByteStream {
 public:
  virtual ~ByteStream() = default;

  // Reads what is at hand, after a short wait at most. 0 means the end if ended(), and otherwise nothing yet.
  virtual size_t Read(std::span<char> out) = 0;
  virtual bool ended() const = 0;

  // About how much is left, for sizing buffers. Nothing if unknown.
  virtual std::optional<int64_t> remaining() const { return std::nullopt; }

  // Passes over `count` bytes without reading them, if the stream can. If not, it stays where it is.
  virtual bool Skip(int64_t /*count*/) { return false; }
};

// Ends at the size that the file had when it was opened.
std::unique_ptr<ByteStream> StreamOfFile(std::unique_ptr<InputFile> file);

// Standard input for "-", or else the named pipe or device at the path.
std::unique_ptr<ByteStream> StreamOfPipe(const std::string& path);

// Reads until it has `count` bytes or the stream has no more at hand.
std::string ReadUpTo(ByteStream& stream, size_t count);

}  // namespace calve
