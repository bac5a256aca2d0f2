#include "data/parquet/bloom_builder.h"

#include <parquet/xxhasher.h>

#include <algorithm>

namespace calve {

BloomBuilder::BloomBuilder(BloomSettings settings) : settings_(settings) {}

void BloomBuilder::Add(std::string_view bytes) {
  const uint64_t hash = parquet::XxHasher().Hash(bytes);
  if (started_) {
    filter_.InsertHash(hash);
    return;
  }
  hashes_.push_back(hash);
  if (hashes_.size() * sizeof hash >= settings_.most_bytes) StartFilter(settings_.most_bytes);
}

void BloomBuilder::StartFilter(uint32_t bytes) {
  filter_.Init(bytes);
  for (const uint64_t hash : std::exchange(hashes_, {})) filter_.InsertHash(hash);
  started_ = true;
}

void BloomBuilder::WriteTo(arrow::io::OutputStream& out) {
  if (!started_) {
    const uint32_t enough = parquet::BlockSplitBloomFilter::OptimalNumOfBytes(hashes_.size(), settings_.fpp);
    StartFilter(std::min(enough, settings_.most_bytes));
  }
  filter_.FoldToTargetFpp(settings_.fpp);
  filter_.WriteTo(&out);
}

int64_t BloomBuilder::memory() const {
  return started_ ? settings_.most_bytes : static_cast<int64_t>(hashes_.capacity() * sizeof(uint64_t));
}

}  // namespace calve
