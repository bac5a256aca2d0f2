#pragma once

#include <memory>
#include <string>

#include "stream/format/input_format.h"
#include "stream/source/byte_stream.h"

namespace calve {

// An input as text: decompressed, and in UTF-8 if it was UTF-16. Positions count these bytes, so a file is the same
// file once it has been gzipped.
class TextStream final : public ByteStream {
 public:
  TextStream(std::unique_ptr<ByteStream> raw, std::string name, const FormatOptions& options, bool may_grow);

  // Reads ahead as far as detection needs. False if a pipe has not given enough yet. Nothing else may be called before
  // it is true. A `sample_bytes` of an earlier run gives that run's format, however the file has grown since.
  bool Prepare(int64_t sample_bytes, bool in_haste = false);

  int64_t sample_bytes() const { return sample_bytes_; }
  InputFormat DetectFormat() const;

  size_t Read(std::span<char> out) override { return top_->Read(out); }
  bool ended() const override { return top_->ended(); }
  bool is_final() const override { return top_->is_final(); }
  std::optional<int64_t> remaining() const override { return top_->remaining(); }
  bool Skip(int64_t count) override { return top_->Skip(count); }

 private:
  enum class Stage : uint8_t { kCompression, kEncoding, kSample, kReady };

  bool Unwrap();

  std::unique_ptr<PeekingStream> top_;
  std::string name_;
  const FormatOptions& options_;
  bool may_grow_;
  Stage stage_ = Stage::kCompression;
  bool was_utf16_ = false;
  int quiet_polls_ = 0;
  int64_t sample_bytes_ = 0;
  std::string sample_;
  bool sample_is_all_ = false;
};

}  // namespace calve
