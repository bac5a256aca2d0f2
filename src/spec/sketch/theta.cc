#include "spec/sketch/theta.h"

#include <algorithm>
#include <iterator>

#include "base/error.h"
#include "spec/sketch/murmur3.h"
#include "spec/value.h"

namespace calve {
namespace {

constexpr uint64_t kThetaSeed = 9001;
constexpr uint16_t kThetaSeedHash = 0x93CC;  // The low bits of the seed's own hash.
constexpr size_t kKeptHashes = 4096;
constexpr uint8_t kSerialVersion = 3;
constexpr uint8_t kCompactFamily = 3;

constexpr unsigned kReadOnlyFlag = 2;
constexpr unsigned kEmptyFlag = 4;
constexpr unsigned kCompactFlag = 8;
constexpr unsigned kOrderedFlag = 16;

// The first 8-byte word. With one word in the preamble there is one hash or none; a second word holds the number of
// hashes, and a third theta.
struct SketchHeader {
  uint8_t preamble_words = 1;
  uint8_t version = kSerialVersion;
  uint8_t family = kCompactFamily;
  uint8_t nominal_size_log2 = 0;
  uint8_t table_size_log2 = 0;
  uint8_t flags = kReadOnlyFlag | kCompactFlag | kOrderedFlag;
  uint16_t seed_hash = kThetaSeedHash;
};

template <typename Word>
void AppendSketchWord(std::string& out, const Word& word) {
  static_assert(sizeof word == 8);
  out.append(reinterpret_cast<const char*>(&word), sizeof word);
}

template <typename Word>
Word TakeSketchWord(std::string_view& bytes) {
  Word word{};
  if (bytes.size() < sizeof word) Fail(ErrorKind::kInvalid, "it is cut short");
  bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(&word), sizeof word));
  return word;
}

ThetaSketch ReadSketch(std::string_view bytes) {
  const auto header = TakeSketchWord<SketchHeader>(bytes);
  if (header.version != kSerialVersion || header.family != kCompactFamily) {
    Fail(ErrorKind::kInvalid, "it has serial version {} and family {}; Calve reads version 3 of family 3 (compact)",
         header.version, header.family);
  }
  if ((header.flags & kEmptyFlag) != 0) return {};  // Java leaves out the seed's hash here.
  if (header.seed_hash != kThetaSeedHash) Fail(ErrorKind::kInvalid, "it was not made with the default seed");
  const unsigned words = header.preamble_words & 0x3FU;
  if (words < 1 || words > 3) Fail(ErrorKind::kInvalid, "its preamble has {} words", words);

  ThetaSketch sketch;
  const uint32_t count = words == 1 ? 1 : static_cast<uint32_t>(TakeSketchWord<uint64_t>(bytes));
  if (words == 3) sketch.theta = TakeSketchWord<int64_t>(bytes);
  if (sketch.theta <= 0) Fail(ErrorKind::kInvalid, "its theta is not positive");
  for (uint32_t i = 0; i < count; ++i) {
    const auto hash = TakeSketchWord<int64_t>(bytes);
    if (hash <= 0 || hash >= sketch.theta) Fail(ErrorKind::kInvalid, "a hash is out of range");
    sketch.hashes.push_back(hash);
  }
  std::ranges::sort(sketch.hashes);
  if (std::ranges::adjacent_find(sketch.hashes) != sketch.hashes.end()) {
    Fail(ErrorKind::kInvalid, "it holds a hash twice");
  }
  return sketch;
}

}  // namespace

int64_t ThetaSketch::Estimate() const {
  return static_cast<int64_t>(Int128{std::ssize(hashes)} * kKeepsAll / theta);  // There are fewer hashes than theta.
}

void ThetaSketchBuilder::Add(std::string_view bytes) {
  if (bytes.empty()) return;
  const auto hash = static_cast<int64_t>(Murmur3Half128(bytes, kThetaSeed) >> 1);
  if (hash == 0 || hash >= theta_) return;
  hashes_.insert(hash);
  if (hashes_.size() < 2 * kKeptHashes) return;
  theta_ = Build().theta;
  std::erase_if(hashes_, [this](int64_t kept) { return kept >= theta_; });
}

ThetaSketch ThetaSketchBuilder::Build() const {
  ThetaSketch sketch{.theta = theta_, .hashes = {hashes_.begin(), hashes_.end()}};
  std::ranges::sort(sketch.hashes);
  return Union(sketch, {});
}

ThetaSketch Union(const ThetaSketch& a, const ThetaSketch& b) {
  ThetaSketch sketch{.theta = std::min(a.theta, b.theta)};
  std::ranges::set_union(a.hashes, b.hashes, std::back_inserter(sketch.hashes));
  sketch.hashes.erase(std::ranges::lower_bound(sketch.hashes, sketch.theta), sketch.hashes.end());
  if (sketch.hashes.size() > kKeptHashes) {
    sketch.theta = sketch.hashes[kKeptHashes];
    sketch.hashes.resize(kKeptHashes);
  }
  return sketch;
}

std::string SerializeThetaSketch(const ThetaSketch& sketch) {
  SketchHeader header;
  if (sketch.theta != ThetaSketch::kKeepsAll) {
    header.preamble_words = 3;
  } else if (sketch.hashes.size() > 1) {
    header.preamble_words = 2;
  } else if (sketch.hashes.empty()) {
    header.flags |= kEmptyFlag;
  }
  std::string bytes;
  AppendSketchWord(bytes, header);
  if (header.preamble_words >= 2) AppendSketchWord(bytes, uint64_t{sketch.hashes.size()});
  if (header.preamble_words == 3) AppendSketchWord(bytes, sketch.theta);
  for (const int64_t hash : sketch.hashes) AppendSketchWord(bytes, hash);
  return bytes;
}

ThetaSketch ParseThetaSketch(std::string_view bytes, std::string_view location) try {
  return ReadSketch(bytes);
} catch (const Error& error) {
  throw error.At(Format("cannot read a theta sketch in {}", location));
}

}  // namespace calve
