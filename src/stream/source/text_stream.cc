#include "stream/source/text_stream.h"

#include <algorithm>
#include <utility>

#include "stream/format/csv_rows.h"
#include "stream/format/detection.h"
#include "stream/source/decoding_streams.h"

namespace calve {
namespace {

constexpr size_t kLeastSampleBytes = size_t{64} << 10;
constexpr size_t kMostSampleBytes = size_t{4} << 20;
constexpr int64_t kLeastSampleLines = 8;

// A pipe that has given a whole line and then nothing for this many polls is judged by what it gave.
constexpr int kQuietPolls = 5;

Encoding Utf16Order(std::string_view head, Encoding given) {
  if (given == Encoding::kUtf8 || given == Encoding::kWindows1252) return given;
  if (head.starts_with("\xFF\xFE")) return Encoding::kUtf16Le;
  if (head.starts_with("\xFE\xFF")) return Encoding::kUtf16Be;
  if (given != Encoding::kAuto || head.size() < 4) return given;
  if (head[0] != 0 && head[1] == 0 && head[2] != 0 && head[3] == 0) return Encoding::kUtf16Le;
  return head[0] == 0 && head[1] != 0 && head[2] == 0 && head[3] != 0 ? Encoding::kUtf16Be : given;
}

}  // namespace

TextStream::TextStream(std::unique_ptr<ByteStream> raw, std::string name, const FormatOptions& options, bool may_grow)
    : top_(std::make_unique<PeekingStream>(std::move(raw))),
      name_(std::move(name)),
      options_(options),
      may_grow_(may_grow) {}

bool TextStream::Unwrap() {
  while (stage_ < Stage::kSample) {
    const std::string head(top_->Peek(4));
    if (head.size() < 4 && !top_->has_peeked_all() && !head.contains('\n')) return false;
    if (stage_ == Stage::kCompression) {
      stage_ = Stage::kEncoding;
      if (!StartsCompressed(head)) continue;
      top_ = std::make_unique<PeekingStream>(Decompressed(std::move(top_), head, name_, may_grow_));
    } else {
      stage_ = Stage::kSample;
      const Encoding encoding = Utf16Order(head, options_.encoding);
      was_utf16_ = encoding == Encoding::kUtf16Le || encoding == Encoding::kUtf16Be;
      if (was_utf16_)
        top_ = std::make_unique<PeekingStream>(FromUtf16(std::move(top_), encoding == Encoding::kUtf16Be));
    }
  }
  return true;
}

bool TextStream::Prepare(int64_t sample_bytes, bool in_haste) {
  if (stage_ == Stage::kReady) return true;
  if (!Unwrap()) return false;
  size_t wanted = sample_bytes > 0 ? std::min<size_t>(sample_bytes, kMostSampleBytes) : kLeastSampleBytes;
  std::string_view sample = top_->Peek(wanted);
  const int64_t enough_lines = kLeastSampleLines + options_.skip_lines.value_or(0);
  while (sample_bytes == 0 && sample.size() == wanted && wanted < kMostSampleBytes &&
         CountLineEnds(sample) < enough_lines) {
    sample = top_->Peek(wanted *= 2);
  }
  const bool at_end = sample.size() < wanted && top_->has_peeked_all();
  if (sample.size() < wanted && !at_end) {
    quiet_polls_ = sample.size() == sample_.size() ? quiet_polls_ + 1 : 0;
    sample_ = sample;
    if ((quiet_polls_ < kQuietPolls && !in_haste) || CountLineEnds(sample) == 0) return false;
  }
  sample_ = sample;
  sample_bytes_ = std::ssize(sample_);
  // An earlier run's sample that is shorter than usual was all that the file then had.
  sample_is_all_ = (at_end && (!may_grow_ || CountLineEnds(sample) == 0 || top_->is_final())) ||
                   (sample_bytes > 0 && sample.size() < kLeastSampleBytes);
  stage_ = Stage::kReady;
  return true;
}

InputFormat TextStream::DetectFormat() const {
  const FormatKind kind = options_.kind != FormatKind::kAuto ? options_.kind : FormatByMagic(sample_.substr(0, 64));
  if (kind >= FormatKind::kBinary) {
    Fail(ErrorKind::kInvalid, "{}: this format can be read only from a file that is not compressed", name_);
  }
  return DetectTextFormat(sample_, sample_is_all_, was_utf16_, name_, options_);
}

}  // namespace calve
