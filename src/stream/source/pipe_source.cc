#include "stream/source/pipe_source.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/text.h"
#include "storage/spill_file.h"
#include "stream/source/chunk_reader.h"
#include "stream/source/remarks.h"
#include "stream/source/text_stream.h"

namespace calve {
namespace {

// A stream that can go back, as far as what has been released.
class Spool final : public ByteStream {
 public:
  Spool(std::shared_ptr<ByteStream> input, std::string folder, Runtime runtime)
      : input_(std::move(input)), folder_(std::move(folder)), runtime_(std::move(runtime)) {}

  size_t Read(std::span<char> out) override {
    out = out.first(std::min<size_t>(out.size(), kPartBytes - (offset_ % kPartBytes)));
    size_t count = 0;
    if (offset_ < size_) {
      count = std::min<size_t>(out.size(), size_ - offset_);
      Part().Read(offset_ % kPartBytes, out.first(count));
    } else {
      count = Gather(out);
      if (count > 0) Part().Append({out.data(), count});
      size_ += static_cast<int64_t>(count);
    }
    offset_ += static_cast<int64_t>(count);
    return count;
  }

  bool ended() const override { return offset_ == size_ && input_->ended(); }
  int64_t offset() const { return offset_; }

  void Seek(int64_t offset) { offset_ = offset; }
  void Release(int64_t offset) { parts_.erase(parts_.begin(), parts_.lower_bound(offset / kPartBytes)); }

 private:
  static constexpr int64_t kPartBytes = int64_t{16} << 20;

  // A pipe gives little at a time, and small chunks are slow to write.
  size_t Gather(std::span<char> out) {
    const Milliseconds until = runtime_.clock->Monotonic() + Milliseconds(50);
    size_t filled = 0;
    try {
      for (size_t count = 1; count > 0 && filled < out.size() && (filled == 0 || runtime_.clock->Monotonic() < until);
           filled += count) {
        count = input_->Read(out.subspan(filled));
      }
    } catch (const DamagedInput&) {
      throw;
    } catch (const Error&) {
      if (filled == 0) throw;  // Otherwise the next read meets it again.
    }
    return filled;
  }

  SpillFile& Part() { return parts_.try_emplace(offset_ / kPartBytes, folder_, *runtime_.random).first->second; }

  std::shared_ptr<ByteStream> input_;
  std::string folder_;
  Runtime runtime_;
  std::map<int64_t, SpillFile> parts_;
  int64_t size_ = 0;
  int64_t offset_ = 0;
};

class PipeSource final : public Source {
 public:
  PipeSource(const std::string& name, SourceOptions options, const Runtime& runtime)
      : name_(name == "-" ? "standard input" : name),
        options_(std::move(options)),
        text_(std::make_shared<TextStream>(StreamOfPipe(name, paused_), name_, options_.format, false)),
        spool_(std::make_shared<Spool>(text_, options_.spill_folder, runtime)) {}

  void BeginPass(PositionBook& /*positions*/) override {}

  std::optional<Chunk> Next(bool stopping) override {
    paused_ = stopping;
    if (!reader_ && !Open()) return std::nullopt;
    std::optional<Chunk> chunk = reader_->Next();
    for (int64_t before = -1; !chunk && stopping && std::exchange(before, spool_->offset()) != spool_->offset();) {
      chunk = reader_->Next();
    }
    return chunk;
  }

  bool ended() const override { return reader_ && reader_->ended(); }

  void Mark(int64_t checkpoint) override {
    if (origin_) marks_[checkpoint] = origin_->taken;
  }

  void Release(int64_t checkpoint) override {
    for (; !marks_.empty() && marks_.begin()->first <= checkpoint; marks_.erase(marks_.begin())) {
      released_ = marks_.begin()->second;
    }
    spool_->Release(released_.position().bytes);
  }

  void Rewind() override {
    marks_.clear();
    reader_.reset();
    origin_.reset();
  }

 private:
  // False until the pipe has given enough to tell its format.
  bool Open() {
    if (!text_->Prepare(0, /*in_haste=*/paused_)) return false;
    if (!format_) format_ = std::make_shared<InputFormat>(text_->DetectFormat());
    origin_ = std::make_shared<Origin>(Origin{.name = name_, .format = format_, .taken = released_});
    remarks_.Log(*origin_);
    spool_->Seek(released_.position().bytes);
    reader_ = ReadTextChunks(spool_, origin_, options_.chunk_bytes, false);
    return true;
  }

  std::string name_;
  SourceOptions options_;
  bool paused_ = false;  // The pipe is left alone, but what has been taken from it still comes through.
  std::shared_ptr<TextStream> text_;
  std::shared_ptr<Spool> spool_;
  std::shared_ptr<const InputFormat> format_;
  std::shared_ptr<Origin> origin_;
  std::unique_ptr<ChunkReader> reader_;
  std::map<int64_t, Fingerprinter> marks_;
  Fingerprinter released_;
  Remarks remarks_;
};

}  // namespace

std::unique_ptr<Source> OpenPipeSource(const std::string& name, const SourceOptions& options, const Runtime& runtime) {
  return std::make_unique<PipeSource>(name, options, runtime);
}

}  // namespace calve
