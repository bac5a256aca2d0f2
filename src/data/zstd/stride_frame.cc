#include "data/zstd/stride_frame.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include "data/zstd/bit_writer.h"
#include "data/zstd/literals.h"

namespace calve {
namespace {

constexpr size_t kShortestMatch = 3;
constexpr size_t kWidest = 128;
constexpr size_t kSampledRecords = 1024;
constexpr size_t kShortestRun = 16;  // With so many, a block is always smaller than its records.
constexpr size_t kCopiedTogether = 16;
constexpr size_t kBlockHeaderBytes = 3;

enum class BlockType : uint8_t { kRaw = 0, kCompressed = 2 };

// A length or an offset as a block states it: a code for a range, and bits for the place in that range.
struct CodedNumber {
  uint32_t code = 0;
  uint32_t extra = 0;
  uint32_t extra_bits = 0;
};

CodedNumber CodeLiteralsLength(size_t length) {
  constexpr uint32_t kDirect = 16;
  constexpr std::array<uint32_t, 10> kExtraBits = {1, 1, 1, 1, 2, 2, 3, 3, 4, 6};
  if (length < kDirect) return {.code = static_cast<uint32_t>(length)};
  uint32_t range = 0;
  auto extra = static_cast<uint32_t>(length - kDirect);
  for (; extra >> kExtraBits.at(range) != 0; ++range) extra -= 1U << kExtraBits.at(range);
  return {.code = kDirect + range, .extra = extra, .extra_bits = kExtraBits.at(range)};
}

CodedNumber CodeOffset(size_t offset) {
  const auto value = static_cast<uint32_t>(offset + 3);  // Lower values name recent offsets.
  const auto bits = static_cast<uint32_t>(std::bit_width(value) - 1);
  return {.code = bits, .extra = value - (1U << bits), .extra_bits = bits};
}

// The bits in which the last 8 bytes of a record differ from those of the one before. The highest are the last.
[[gnu::always_inline]] inline uint64_t Difference(const char* record, size_t width) {
  uint64_t ours = 0;
  uint64_t theirs = 0;
  std::memcpy(&ours, record + width - sizeof ours, sizeof ours);
  std::memcpy(&theirs, record - sizeof theirs, sizeof theirs);
  return ours ^ theirs;
}

// How many of each record's last bytes it pays best to match, judging by the first records. 0 if none.
size_t BestMatchLength(const char* records, size_t width) {
  std::array<size_t, sizeof(uint64_t) + 1> repeating{};
  for (size_t i = 0; i < kSampledRecords; ++i)
    ++repeating[std::countl_zero(Difference(records + (i * width), width)) / 8];
  constexpr int64_t kBytesOfABreak = 24;  // A record that does not match takes two more blocks.
  std::pair<int64_t, size_t> best;        // The bytes saved, and the length.
  size_t breaks = 0;
  for (size_t length = 1; length < std::min(width, repeating.size()); ++length) {
    breaks += repeating[length - 1];
    const int64_t saved =
        static_cast<int64_t>(length * kSampledRecords) - (kBytesOfABreak * static_cast<int64_t>(breaks));
    if (length >= kShortestMatch && saved > 0) best = std::max(best, {saved, length});
  }
  return best.second;
}

class FrameWriter {
 public:
  // `literals` has room for kMostLiterals and kCopiedTogether.
  FrameWriter(size_t width, size_t match, char* literals, char* out)
      : width_(width), match_(match), literals_(literals), out_(out) {}

  // Gives the frame's end.
  char* Write(std::string_view bytes, size_t first) {
    constexpr uint64_t kMagicAnd128KiBWindow = 0x38'80'FD2FB528;  // 0x80 announces a size of 4 bytes.
    out_ = PutHeader(bytes.size(), sizeof(uint32_t), PutHeader(kMagicAnd128KiBWindow, 6, out_));
    const size_t limit = bytes.size() - kCopiedTogether;
    size_t written = 0;
    for (size_t at = first; at < limit;) {
      const size_t most = std::min((limit - at) / width_, knows_offset_ ? kMostLiterals / width_ : kShortestRun);
      const size_t count = GatherRun(bytes.data() + at, most);
      if (count < kShortestRun) {
        at += (count + 1) * width_;
        continue;
      }
      WriteRaw(bytes.substr(written, at - written), false);
      WriteRun(count);
      written = at += count * width_;
    }
    WriteRaw(bytes.substr(written), true);
    return out_;
  }

 private:
  // Copies the new bytes of records for as long as the rest matches, and counts them.
  size_t GatherRun(const char* record, size_t most) const {
    const size_t width = width_;  // Locals, which writes through char* cannot alias.
    const size_t fresh = width - match_;
    const uint64_t matched = ~uint64_t{0} << (64 - (8 * match_));
    char* out = literals_;
    size_t count = 0;
    for (; count < most && (Difference(record, width) & matched) == 0; ++count, record += width, out += fresh) {
      for (size_t at = 0; at < fresh; at += kCopiedTogether) std::memcpy(out + at, record + at, kCopiedTogether);
    }
    return count;
  }

  static uint64_t BlockHeader(BlockType type, size_t size, bool is_last) {
    return (size << 3) | (uint64_t{std::to_underlying(type)} << 1) | (is_last ? 1 : 0);
  }

  void WriteRaw(std::string_view bytes, bool ends_frame) {
    while (!bytes.empty()) {
      const std::string_view block = bytes.substr(0, kMostLiterals);
      bytes.remove_prefix(block.size());
      const uint64_t header = BlockHeader(BlockType::kRaw, block.size(), ends_frame && bytes.empty());
      out_ = std::ranges::copy(block, PutHeader(header, kBlockHeaderBytes, out_)).out;
    }
  }

  // The first run spells out the offset for each record, and so is kept short. The others say "as before".
  void WriteRun(size_t count) {
    const CodedNumber length = CodeLiteralsLength(width_ - match_);
    const CodedNumber offset = std::exchange(knows_offset_, true) ? CodedNumber() : CodeOffset(width_);
    char* end = WriteLiterals({literals_, count * (width_ - match_)}, out_ + kBlockHeaderBytes);
    if (count >= 128) *end++ = static_cast<char>(128 + (count >> 8));
    *end++ = static_cast<char>(count);
    constexpr uint64_t kOneCodeForAll = 0b01'01'01'00;  // Of literals lengths, offsets and match lengths.
    end = PutHeader(kOneCodeForAll | (length.code << 8) | (offset.code << 16) | ((match_ - kShortestMatch) << 24), 4,
                    end);
    BitWriter extras(end);
    const uint32_t bits = length.extra_bits + offset.extra_bits;
    for (size_t i = 0; bits > 0 && i < count; ++i, extras.Flush()) {
      extras.Add(length.extra | (offset.extra << length.extra_bits), bits);
    }
    end = extras.Close();
    const uint64_t header = BlockHeader(BlockType::kCompressed, end - out_ - kBlockHeaderBytes, false);
    std::memcpy(out_, &header, kBlockHeaderBytes);
    out_ = end;
  }

  size_t width_;
  size_t match_;
  char* literals_;
  char* out_;
  bool knows_offset_ = false;
};

}  // namespace

std::string_view CompressStrides(std::string_view bytes, Strides strides, std::string& scratch) {
  const size_t width = strides.width;
  if (width <= kShortestMatch || width > kWidest || bytes.size() > UINT32_MAX) return {};
  const size_t first = strides.first + (2 * width);  // From here on, 8 bytes lie before each record.
  if (first + (kSampledRecords * width) > bytes.size()) return {};
  const size_t match = BestMatchLength(bytes.data() + first, width);
  if (match == 0) return {};

  constexpr size_t kLiteralsRoom = kMostLiterals + kCopiedTogether;
  const size_t frame_room = bytes.size() + (bytes.size() / 1024) + 1024;  // Only the headers of raw blocks add size.
  scratch.resize(std::max(scratch.size(), kLiteralsRoom + frame_room));
  char* const frame = scratch.data() + kLiteralsRoom;
  return {frame, FrameWriter(width, match, scratch.data(), frame).Write(bytes, first)};
}

}  // namespace calve
