#include "stream/files/file_source.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "stream/files/file_plan.h"
#include "stream/files/open_file.h"
#include "stream/source/remarks.h"

namespace calve {
namespace {

class FileSource final : public Source {
 public:
  FileSource(std::shared_ptr<Storage> storage, SourceOptions options, Runtime runtime)
      : storage_(std::move(storage)), options_(std::move(options)), runtime_(std::move(runtime)) {
    Rewind();
  }

  void BeginPass(PositionBook& positions) override {
    const Milliseconds start = runtime_.clock->Monotonic();
    if (planned_ && (!options_.follow || start < next_plan_)) return;
    try {
      work_ = planner_->Plan(positions);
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
        if (!open_.reader && !OpenNext()) continue;
        std::optional<Chunk> chunk = open_.reader->Next();
        if (open_.reader->ended()) {
          if (options_.follow) planner_->NoteRead(location_, open_.origin->file.value());
          open_ = {};
        }
        if (chunk) return chunk;
      } catch (const Error& error) {
        if (!CanWaitOut(error)) throw;
        open_ = {};
      }
    }
    return std::nullopt;
  }

  bool ended() const override { return planned_ && !options_.follow && at_end_of_pass(); }

  void Rewind() override {
    open_ = {};
    work_.clear();
    planner_.emplace(*storage_, options_, *runtime_.clock);
    planned_ = false;
  }

  std::optional<int64_t> pass_bytes() const override {
    return options_.follow ? std::nullopt : std::optional(pass_bytes_);
  }

 private:
  bool at_end_of_pass() const { return !open_.reader && work_.empty(); }

  // A file that moves while it is being followed is found again by the next pass.
  bool CanWaitOut(const Error& error) const {
    return options_.follow && (error.kind() == ErrorKind::kNotFound || error.kind() == ErrorKind::kUnavailable);
  }

  // False if the file must wait for a later pass.
  bool OpenNext() {
    const FileWork work = std::move(work_.front());
    work_.pop_front();
    // A file that is read whole does not show whether it is complete, so it is given time to become so.
    const Milliseconds age(runtime_.clock->WallMillis() - (work.file.info.modified_ns / 1'000'000));
    const auto is_younger_than = [&](Milliseconds limit) { return options_.follow && std::chrono::abs(age) < limit; };
    if (options_.format.kind == FormatKind::kBinary && is_younger_than(Milliseconds(2000))) return false;
    try {
      open_ = OpenAt(*storage_, work.file, work.from, options_, options_.follow);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kInvalid && work.from.is_start() && is_younger_than(Milliseconds(60'000)))
        return false;
      throw;
    }
    location_ = work.file.location;
    const InputFormat& format = *open_.origin->format;
    // Avro cut between two blocks reads as a whole file.
    if (format.framing == Framing::kRows && is_younger_than(Milliseconds(2000))) open_ = {};
    if (open_.reader && work.from.is_start()) remarks_.Log(*open_.origin);
    return open_.reader != nullptr;
  }

  std::shared_ptr<Storage> storage_;
  SourceOptions options_;
  Runtime runtime_;
  bool planned_ = false;
  Milliseconds next_plan_{};
  int64_t pass_bytes_ = 0;
  std::deque<FileWork> work_;
  std::optional<FilePlanner> planner_;
  OpenFile open_;
  std::string location_;
  Remarks remarks_;
};

}  // namespace

std::unique_ptr<Source> OpenFileSource(std::shared_ptr<Storage> storage, SourceOptions options, Runtime runtime) {
  return std::make_unique<FileSource>(std::move(storage), std::move(options), std::move(runtime));
}

}  // namespace calve
