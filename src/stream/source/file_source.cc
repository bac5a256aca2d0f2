#include "stream/source/file_source.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "stream/source/chunk_reader.h"
#include "stream/source/file_plan.h"
#include "stream/source/open_file.h"

namespace calve {
namespace {

class FileSource final : public Source {
 public:
  FileSource(std::shared_ptr<Storage> storage, SourceOptions options, Runtime runtime)
      : storage_(std::move(storage)), options_(std::move(options)), runtime_(std::move(runtime)) {}

  void BeginPass(PositionBook& positions) override {
    const Milliseconds start = runtime_.clock->Monotonic();
    if (planned_ && (!options_.follow || start < next_plan_)) return;
    try {
      work_ = PlanFiles(*storage_, options_, positions, !planned_);
    } catch (const Error& error) {
      if (!CanWaitOut(error)) throw;
      return;
    }
    planned_ = true;
    pass_bytes_ = 0;
    for (const FileWork& work : work_) pass_bytes_ += std::max<int64_t>(work.file.info.size - work.from.bytes, 0);
    // Watching a large folder takes at most a tenth of one core.
    next_plan_ = start + std::max(Milliseconds(100), (runtime_.clock->Monotonic() - start) * 10);
  }

  std::optional<Chunk> Next(bool stopping) override {
    while (!stopping && !at_end_of_pass()) {
      try {
        if (!reader_) OpenNext();
        std::optional<Chunk> chunk = reader_->Next();
        if (reader_->ended()) reader_.reset();
        if (chunk) return chunk;
      } catch (const Error& error) {
        if (!CanWaitOut(error)) throw;
        reader_.reset();
      }
    }
    return std::nullopt;
  }

  bool ended() const override { return planned_ && !options_.follow && at_end_of_pass(); }

  void Rewind() override {
    reader_.reset();
    work_.clear();
    planned_ = false;
  }

  std::optional<int64_t> pass_bytes() const override {
    return options_.follow ? std::nullopt : std::optional(pass_bytes_);
  }

 private:
  bool at_end_of_pass() const { return !reader_ && work_.empty(); }

  // A file that moves while it is being followed is found again by the next pass.
  bool CanWaitOut(const Error& error) const {
    return options_.follow && (error.kind() == ErrorKind::kNotFound || error.kind() == ErrorKind::kUnavailable);
  }

  void OpenNext() {
    const FileWork work = std::move(work_.front());
    work_.pop_front();
    std::optional<OpenFile> open = OpenAt(*storage_, work.file, work.from, Scrutiny::kEnds);
    if (!open || open->origin->file.value().identity != work.file.info.identity) {
      Fail(ErrorKind::kUnavailable, "{} was replaced while the command ran; run it again", work.file.info.location);
    }
    stream_ = std::move(open->stream);
    reader_ = std::make_unique<ChunkReader>(*stream_, open->origin, options_.chunk_bytes, options_.follow);
  }

  std::shared_ptr<Storage> storage_;
  SourceOptions options_;
  Runtime runtime_;
  bool planned_ = false;
  Milliseconds next_plan_{};
  int64_t pass_bytes_ = 0;
  std::deque<FileWork> work_;
  std::unique_ptr<ByteStream> stream_;
  std::unique_ptr<ChunkReader> reader_;
};

}  // namespace

std::unique_ptr<Source> OpenFileSource(std::shared_ptr<Storage> storage, SourceOptions options, Runtime runtime) {
  return std::make_unique<FileSource>(std::move(storage), std::move(options), std::move(runtime));
}

}  // namespace calve
