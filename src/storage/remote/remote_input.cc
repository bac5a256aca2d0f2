#include "storage/remote/remote_input.h"

#include <xxhash.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>
#include <tuple>
#include <utility>
#include <vector>

#include "storage/remote/allowance.h"

namespace calve {
namespace {

constexpr int64_t kFirstBytes = DiskCache::kChunkBytes;  // A file up to this size takes one request.
constexpr int64_t kFooterBytes = int64_t{256} << 10;
constexpr int64_t kLeastRequestBytes = int64_t{64} << 10;
constexpr int64_t kMostRequestBytes = int64_t{4} << 20;
constexpr int64_t kGapBytes = int64_t{512} << 10;  // Cheaper to fetch than to skip with another request.
constexpr int64_t kReadAheadBytes = int64_t{16} << 20;
constexpr int64_t kHeldBytes = int64_t{48} << 20;  // By one file.
constexpr size_t kMostBlocks = 128;

Allowance& UnaskedBytes() {
  static Allowance allowance(int64_t{96} << 20);
  return allowance;
}

int64_t EndOf(ByteRange range) { return range.offset + range.length; }

// In order, and cut to the file: they may come from a corrupt footer.
std::vector<ByteRange> Sanitize(std::span<const ByteRange> wanted, int64_t size) {
  std::vector<ByteRange> ranges;
  for (const ByteRange range : wanted) {
    if (range.offset < 0 || range.offset >= size || range.length <= 0) continue;
    ranges.push_back({range.offset, std::min(range.length, size - range.offset)});
  }
  std::ranges::sort(ranges, {}, &ByteRange::offset);
  return ranges;
}

// Columns are read side by side, so where they do not all fit, each gets as much of its start.
int64_t FairLead(std::span<const ByteRange> ranges) {
  for (int64_t lead = kReadAheadBytes;; lead /= 2) {
    int64_t total = 0;
    for (const ByteRange range : ranges) total += std::min(range.length, lead);
    if (total <= kReadAheadBytes || lead <= kLeastRequestBytes) return lead;
  }
}

// The first `lead` bytes of each, with near ones joined.
std::vector<ByteRange> Coalesce(std::span<const ByteRange> ranges, int64_t lead) {
  std::vector<ByteRange> joined;
  for (ByteRange range : ranges) {
    range.length = std::min(range.length, lead);
    if (joined.empty() || range.offset - EndOf(joined.back()) > kGapBytes) {
      joined.push_back(range);
    } else {
      joined.back().length = std::max(joined.back().length, EndOf(range) - joined.back().offset);
    }
  }
  return joined;
}

// The bytes of one request. Whoever needs them first fetches them.
struct Block {
  ByteRange range;
  Allowance::Share share{UnaskedBytes()};
  int64_t used_at = 0;  // Both under the file's lock.
  int64_t served = 0;
  std::mutex mutex;
  std::string bytes;
  std::unique_ptr<Task> ahead;  // Last, so that it ends first.
};

class RemoteInput final : public InputFile {
 public:
  RemoteInput(RemoteFile file, std::optional<int64_t> length, std::shared_ptr<DiskCache> cache)
      : file_(std::move(file)), cache_(std::move(cache)), size_(length.value_or(-1)) {
    ByteRange first{.length = kFirstBytes};
    if (size_ > kFirstBytes && !file_.key.ends_with(".avro")) first = {size_ - kFooterBytes, kFooterBytes};
    if (size_ <= 0) cache_ = nullptr;
    if (cache_) first.length = std::min(first.length, size_);
    auto block = std::make_shared<Block>();
    block->bytes = cache_ ? FetchThroughCache(first) : Request(first);
    block->range = {first.offset, std::ssize(block->bytes)};
    if (size_ < 0) size_ = info_->size;
    if (!block->bytes.empty() && EndOf(block->range) <= size_) Hold(std::move(block));
  }

  const std::string& location() const override { return file_.location; }
  int64_t size() const override { return size_; }

  // What was opened cannot change: a reader of a replaced object fails.
  FileInfo Stat() override {
    const std::scoped_lock lock(info_mutex_);
    return DescribeObject(location(), info_.value_or(ObjectInfo{.size = size_}));
  }

  size_t ReadSome(int64_t offset, std::span<char> out) override {
    if (offset < 0 || offset >= size_ || out.empty()) return 0;
    const int64_t end = offset + std::min(std::ssize(out), size_ - offset);
    const Reach reach = ReachOf(offset, end);
    for (int64_t at = offset; at < end;) {
      const std::shared_ptr<Block> block = BlockAt(at, end, reach);
      const int64_t count = std::min(end, EndOf(block->range)) - at;
      Fill(*block);
      std::memcpy(out.data() + (at - offset), block->bytes.data() + (at - block->range.offset), count);
      at += count;
    }
    return end - offset;
  }

  void Prefetch(std::span<const ByteRange> ranges) override {
    Blocks dropped;
    const std::scoped_lock lock(mutex_);
    const int64_t since = ++clock_;
    promised_ = Sanitize(ranges, size_);
    if (promised_.empty()) return;
    while (!blocks_.empty() && EndOf(blocks_.begin()->second->range) <= promised_.front().offset) {
      Drop(blocks_.begin()->first, dropped);
    }
    lead_ = FairLead(promised_);
    for (const ByteRange range : Coalesce(promised_, lead_)) {
      StartAhead(range.offset, {.end = EndOf(range), .limit = EndOf(range)}, since, dropped);
    }
  }

 private:
  // Destroyed outside the lock, since that waits for their requests.
  using Blocks = std::vector<std::shared_ptr<Block>>;

  // How far to fetch. So that small reads do not each add a sliver, a request has `step` bytes, up to the limit.
  struct Reach {
    int64_t end = 0;
    int64_t limit = 0;
    int64_t step = 0;
  };

  // Within what Prefetch() was told; without that, growing with the run of reads that each began where the last ended.
  Reach ReachOf(int64_t offset, int64_t end) {
    const std::scoped_lock lock(mutex_);
    if (offset != run_end_) run_start_ = offset;
    run_end_ = end;
    const auto next = std::ranges::upper_bound(promised_, offset, {}, &ByteRange::offset);
    if (next != promised_.begin() && offset < EndOf(*std::prev(next))) {
      const int64_t limit = std::max(end, EndOf(*std::prev(next)));
      return {.end = std::min(limit, end + (lead_ / 2)), .limit = limit, .step = lead_};
    }
    const int64_t ahead = promised_.empty() ? std::min(kReadAheadBytes, (offset - run_start_) * 4) : 0;
    return {.end = std::min(size_, end + ahead), .limit = size_, .step = std::max(ahead, kLeastRequestBytes)};
  }

  // Also starts on what follows.
  std::shared_ptr<Block> BlockAt(int64_t at, int64_t end, Reach reach) {
    Blocks dropped;
    const std::scoped_lock lock(mutex_);
    const int64_t since = ++clock_;
    std::shared_ptr<Block> block = Covering(at);
    if (!block) {
      block = std::make_shared<Block>();
      block->range = GapAt(at, reach);
      MakeRoom(block->range.length, since, dropped);
      Hold(block);
    }
    block->used_at = since;
    block->served += std::min(end, EndOf(block->range)) - at;
    StartAhead(EndOf(block->range), reach, since, dropped);
    // A small one may be the start or the footer, which are often read twice.
    const bool may_be_read_again = !block->ahead && block->range.length <= kFirstBytes;
    if (block->served >= block->range.length && !may_be_read_again) Drop(block->range.offset, dropped);
    return block;
  }

  // As far as memory allows. Blocks used before `since` may make way.
  void StartAhead(int64_t at, Reach reach, int64_t since, Blocks& dropped) {
    while (at < reach.end) {
      std::shared_ptr<Block> block = Covering(at);
      if (!block) {
        block = std::make_shared<Block>();
        block->range = GapAt(at, reach);
        if (!MakeRoom(block->range.length, since, dropped) || !block->share.Grow(block->range.length)) return;
        Hold(block);
        block->ahead = file_.connection->runtime().executor->Spawn([this, raw = block.get()] { Fill(*raw); });
      }
      block->used_at = since;
      at = EndOf(block->range);
    }
  }

  std::shared_ptr<Block> Covering(int64_t at) const {
    const auto after = blocks_.upper_bound(at);
    if (after == blocks_.begin()) return nullptr;
    const std::shared_ptr<Block>& block = std::prev(after)->second;
    return at < EndOf(block->range) ? block : nullptr;
  }

  // One request's worth of what no block holds.
  ByteRange GapAt(int64_t at, Reach reach) const {
    const int64_t end = std::min(reach.limit, std::max(reach.end, at + reach.step));
    const auto next = blocks_.upper_bound(at);
    return {at, std::min({end, next == blocks_.end() ? size_ : next->first, at + kMostRequestBytes}) - at};
  }

  bool MakeRoom(int64_t bytes, int64_t since, Blocks& dropped) {
    while (held_ + bytes > kHeldBytes || blocks_.size() >= kMostBlocks) {
      // Those that have been read to their end go first.
      const auto oldest = std::ranges::min_element(blocks_, {}, [since](const auto& entry) {
        const Block& block = *entry.second;
        return std::tuple(block.used_at >= since, block.served < block.range.length, block.used_at);
      });
      if (oldest->second->used_at >= since) return false;
      Drop(oldest->first, dropped);
    }
    return true;
  }

  void Hold(std::shared_ptr<Block> block) {
    const ByteRange range = block->range;
    held_ += range.length;
    blocks_[range.offset] = std::move(block);
  }

  void Drop(int64_t offset, Blocks& dropped) {
    dropped.push_back(std::move(blocks_.extract(offset).mapped()));
    held_ -= dropped.back()->range.length;
  }

  void Fill(Block& block) {
    const std::scoped_lock lock(block.mutex);
    if (block.bytes.empty()) block.bytes = cache_ ? FetchThroughCache(block.range) : RequestAll(block.range);
  }

  std::string FetchThroughCache(ByteRange range) {
    return cache_->Read(location(), size_, range, [this](ByteRange missing) { return RequestAll(missing); });
  }

  std::string RequestAll(ByteRange range) {
    std::string bytes = Request(range);
    if (std::ssize(bytes) != range.length) FailReplaced();
    return bytes;
  }

  std::string Request(ByteRange range) {
    ObjectBytes got = file_.connection->Ask("read", location(), [&](ObjectStore& store) {
      ObjectBytes answer = store.Get(file_.key, range);
      if (!answer.info) answer.info = store.Head(file_.key);
      if (!answer.info) Fail(ErrorKind::kNotFound, "it has been deleted");
      return answer;
    });
    const std::scoped_lock lock(info_mutex_);
    if (!info_ && size_ >= 0 && got.info->size != size_) {
      Fail(ErrorKind::kInvalid, "{} is truncated or was changed: it has {} bytes, but the table records {}", location(),
           got.info->size, size_);
    }
    if (!info_) info_ = got.info;
    if (got.info->version != info_->version || got.info->size < info_->size) FailReplaced();
    return std::move(got.bytes);
  }

  [[noreturn]] void FailReplaced() const {
    Fail(ErrorKind::kUnavailable, "{} was replaced while it was being read; run the command again", location());
  }

  RemoteFile file_;
  std::shared_ptr<DiskCache> cache_;
  int64_t size_;
  std::mutex info_mutex_;
  std::optional<ObjectInfo> info_;  // From the first answer.

  std::mutex mutex_;
  int64_t clock_ = 0;
  int64_t held_ = 0;
  int64_t run_start_ = 0;
  int64_t run_end_ = 0;
  std::vector<ByteRange> promised_;
  int64_t lead_ = 0;
  std::map<int64_t, std::shared_ptr<Block>> blocks_;  // By offset; they do not overlap. Last, as their tasks use all.
};

}  // namespace

std::unique_ptr<InputFile> OpenRemoteInput(RemoteFile file, std::optional<int64_t> length,
                                           std::shared_ptr<DiskCache> cache) {
  return std::make_unique<RemoteInput>(std::move(file), length, std::move(cache));
}

FileInfo DescribeObject(std::string location, const ObjectInfo& object) {
  // Stores keep coarse times. The version fills the digits below a millisecond, so that a quick rewrite shows too.
  constexpr int64_t kNanosPerMilli = 1'000'000;
  const uint64_t version = XXH3_64bits(object.version.data(), object.version.size());
  const int64_t millis = std::clamp<int64_t>(object.modified_ms, 0, (INT64_MAX / kNanosPerMilli) - 1);
  return {.location = std::move(location),
          .size = object.size,
          .modified_ns = (millis * kNanosPerMilli) + static_cast<int64_t>(version % kNanosPerMilli),
          .is_folder = object.is_folder,
          .identity = object.identity};
}

}  // namespace calve
