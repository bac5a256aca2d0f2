#include "table/changelog/spill_sorter.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/error.h"

namespace calve {
namespace {

constexpr size_t kRunBufferBytes = size_t{64} << 10;

}  // namespace

// A stretch of the file in which each record follows its length.
class SpillSorter::Run {
 public:
  Run(const SpillFile& file, int64_t begin, int64_t end) : file_(&file), offset_(begin), end_(end) {}

  static bool ComesLater(const std::unique_ptr<Run>& a, const std::unique_ptr<Run>& b) {
    return a->record_ > b->record_;
  }

  std::string_view record() const { return record_; }

  // False at the end.
  bool Advance() {
    if (offset_ == end_ && used_ == buffer_.size()) return false;
    size_t length = 0;
    std::memcpy(&length, Take(sizeof length).data(), sizeof length);
    record_ = Take(length);
    return true;
  }

 private:
  std::string_view Take(size_t count) {
    if (buffer_.size() - used_ < count) {
      buffer_.erase(0, std::exchange(used_, 0));
      const size_t held = buffer_.size();
      buffer_.resize(held + std::min<size_t>(std::max(count - held, kRunBufferBytes), end_ - offset_));
      if (buffer_.size() < count) Fail(ErrorKind::kIo, "a spill file has been altered");
      file_->Read(offset_, std::span(buffer_).subspan(held));
      offset_ += static_cast<int64_t>(buffer_.size() - held);
    }
    return {buffer_.data() + std::exchange(used_, used_ + count), count};
  }

  const SpillFile* file_;
  int64_t offset_;
  int64_t end_;
  std::string buffer_;
  size_t used_ = 0;
  std::string_view record_;
};

SpillSorter::SpillSorter(SpillOptions options, Runtime runtime)
    : options_(std::move(options)), runtime_(std::move(runtime)) {}

SpillSorter::~SpillSorter() = default;

void SpillSorter::Add(std::string_view record) {
  auto* copy = static_cast<char*>(bytes_.allocate(record.size(), 1));
  records_.emplace_back(copy, record.copy(copy, record.size()));
  used_ += std::ssize(record) + int64_t{2 * sizeof(std::string_view)};
  if (used_ >= options_.memory_limit) Spill();
}

void SpillSorter::Spill() {
  if (!file_) file_.emplace(options_.folder, *runtime_.random);
  std::ranges::sort(records_);
  const int64_t begin = file_->size();
  std::string out;
  for (const std::string_view& record : records_) {
    const size_t length = record.size();
    out.append(reinterpret_cast<const char*>(&length), sizeof length).append(record);
    if (out.size() < kRunBufferBytes && &record != &records_.back()) continue;
    file_->Append(out);
    out.clear();
  }
  runs_.push_back(std::make_unique<Run>(*file_, begin, file_->size()));
  records_ = std::vector<std::string_view>();
  bytes_.release();
  used_ = 0;
}

void SpillSorter::StartReading() {
  if (!file_) {
    std::ranges::sort(records_);
    return;
  }
  if (!records_.empty()) Spill();
  for (const auto& run : runs_) run->Advance();
  std::ranges::make_heap(runs_, Run::ComesLater);
}

std::optional<std::string_view> SpillSorter::Next() {
  if (!std::exchange(is_reading_, true)) StartReading();
  if (!file_) return next_ < records_.size() ? std::optional(records_[next_++]) : std::nullopt;
  if (next_++ > 0 && !runs_.empty()) {
    std::ranges::pop_heap(runs_, Run::ComesLater);
    if (runs_.back()->Advance()) {
      std::ranges::push_heap(runs_, Run::ComesLater);
    } else {
      runs_.pop_back();
    }
  }
  return runs_.empty() ? std::nullopt : std::optional(runs_.front()->record());
}

}  // namespace calve
