#include "stream/source/pipe_source.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <map>

#include "base/text.h"
#include "storage/descriptor.h"
#include "stream/source/chunk_reader.h"

namespace calve {
namespace {

// A stream that can go back, as far as what has been released.
class Spool final : public ByteStream {
 public:
  Spool(std::unique_ptr<ByteStream> input, std::string folder, Runtime runtime)
      : input_(std::move(input)), folder_(std::move(folder)), runtime_(std::move(runtime)) {}

  size_t Read(std::span<char> out) override {
    out = out.first(std::min<size_t>(out.size(), kPartBytes - (offset_ % kPartBytes)));
    size_t count = 0;
    if (offset_ < size_) {
      count = Part().ReadAt(offset_ % kPartBytes, out);
    } else if (!closed_) {
      count = Gather(out);
      if (count > 0) Part().WriteAt(offset_ % kPartBytes, {out.data(), count});
      size_ += static_cast<int64_t>(count);
    }
    offset_ += static_cast<int64_t>(count);
    return count;
  }

  bool ended() const override { return !replaying() && input_->ended(); }
  bool replaying() const { return offset_ < size_; }

  // While closed, it takes no more from the input.
  void set_closed(bool closed) { closed_ = closed; }
  void Seek(int64_t offset) { offset_ = offset; }
  void Release(int64_t offset) { parts_.erase(parts_.begin(), parts_.lower_bound(offset / kPartBytes)); }

 private:
  static constexpr int64_t kPartBytes = int64_t{16} << 20;

  // A pipe gives little at a time, and small chunks are slow to write.
  size_t Gather(std::span<char> out) {
    const Milliseconds until = runtime_.clock->Monotonic() + Milliseconds(50);
    size_t filled = 0;
    for (size_t count = 1; count > 0 && filled < out.size() && runtime_.clock->Monotonic() < until; filled += count) {
      count = input_->Read(out.subspan(filled));
    }
    return filled;
  }

  const Descriptor& Part() {
    const int64_t index = offset_ / kPartBytes;
    if (!parts_.contains(index)) {
      const std::string path = JoinLocation(folder_, Format("calve-{}.spool", runtime_.random->Uuid()));
      parts_.try_emplace(index, path, O_RDWR | O_CREAT | O_EXCL, 0600);
      unlink(path.c_str());
    }
    return parts_.at(index);
  }

  std::unique_ptr<ByteStream> input_;
  std::string folder_;
  Runtime runtime_;
  std::map<int64_t, Descriptor> parts_;
  int64_t size_ = 0;
  int64_t offset_ = 0;
  bool closed_ = false;
};

std::string SpillFolder(const SourceOptions& options) {
  if (!options.spill_folder.empty()) return options.spill_folder;
  const char* temporary = secure_getenv("TMPDIR");
  return temporary != nullptr && *temporary != '\0' ? temporary : "/tmp";
}

class PipeSource final : public Source {
 public:
  PipeSource(const std::string& name, const SourceOptions& options, const Runtime& runtime)
      : name_(name == "-" ? "standard input" : name),
        chunk_bytes_(options.chunk_bytes),
        spool_(StreamOfPipe(name), SpillFolder(options), runtime) {
    Rewind();
  }

  void BeginPass(PositionBook& /*positions*/) override {}

  std::optional<Chunk> Next(bool stopping) override {
    spool_.set_closed(stopping);
    std::optional<Chunk> chunk = reader_->Next();
    while (!chunk && spool_.replaying()) chunk = reader_->Next();
    return chunk;
  }

  bool ended() const override { return reader_->ended(); }
  void Mark(int64_t checkpoint) override { marks_[checkpoint] = origin_->taken; }

  void Release(int64_t checkpoint) override {
    for (; !marks_.empty() && marks_.begin()->first <= checkpoint; marks_.erase(marks_.begin())) {
      released_ = marks_.begin()->second;
    }
    spool_.Release(released_.position().bytes);
  }

  void Rewind() override {
    marks_.clear();
    spool_.Seek(released_.position().bytes);
    origin_ = std::make_shared<Origin>(Origin{.name = name_, .taken = released_});
    reader_ = std::make_unique<ChunkReader>(spool_, origin_, chunk_bytes_, false);
  }

 private:
  std::string name_;
  size_t chunk_bytes_;
  Spool spool_;
  std::shared_ptr<Origin> origin_;
  std::unique_ptr<ChunkReader> reader_;
  std::map<int64_t, Fingerprinter> marks_;
  Fingerprinter released_;
};

}  // namespace

std::unique_ptr<Source> OpenPipeSource(const std::string& name, const SourceOptions& options, const Runtime& runtime) {
  return std::make_unique<PipeSource>(name, options, runtime);
}

}  // namespace calve
