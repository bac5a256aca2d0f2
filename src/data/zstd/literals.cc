#include "data/zstd/literals.h"

#include <algorithm>
#include <array>
#include <functional>
#include <optional>
#include <queue>
#include <utility>
#include <vector>

#include "base/error.h"
#include "data/zstd/bit_writer.h"

namespace calve {
namespace {

constexpr size_t kFewestToCode = 1024;
constexpr size_t kSymbols = 128;  // The simple form of a code's description has room for no more.
constexpr uint32_t kLongestCode = 11;
constexpr size_t kStreams = 4;
constexpr size_t kCodedHeaderBytes = 5;

using BySymbol = std::array<uint32_t, kSymbols>;

struct HuffmanCode {
  BySymbol lengths{};
  BySymbol bits{};
};

// Nothing unless all is ASCII.
std::optional<BySymbol> CountSymbols(std::string_view bytes) {
  const auto is_ascii = [](char byte) { return static_cast<uint8_t>(byte) < kSymbols; };
  if (!std::ranges::all_of(bytes.substr(0, 64), is_ascii)) return std::nullopt;  // Numbers end here.
  std::array<std::array<uint32_t, 256>, 8> lanes{};                              // So that no count waits for the last.
  size_t at = 0;
  for (; at + lanes.size() <= bytes.size(); at += lanes.size()) {
#pragma GCC unroll 8
    for (size_t lane = 0; lane < lanes.size(); ++lane) ++lanes[lane][static_cast<uint8_t>(bytes[at + lane])];
  }
  for (const char byte : bytes.substr(at)) ++lanes[0][static_cast<uint8_t>(byte)];
  BySymbol counts{};
  size_t counted = 0;
  for (const auto& lane : lanes) {
    for (size_t symbol = 0; symbol < kSymbols; ++symbol) {
      counts[symbol] += lane[symbol];
      counted += lane[symbol];
    }
  }
  return counted == bytes.size() ? std::optional(counts) : std::nullopt;
}

// Each symbol's depth in Huffman's tree. All are 0 if there is only one.
BySymbol TreeDepths(const BySymbol& counts) {
  using Node = std::pair<uint32_t, size_t>;  // Its count and its number; leaves have their symbol.
  std::priority_queue<Node, std::vector<Node>, std::greater<>> roots;
  for (size_t symbol = 0; symbol < kSymbols; ++symbol) {
    if (counts[symbol] > 0) roots.emplace(counts[symbol], symbol);
  }
  std::array<size_t, 2 * kSymbols> parents{};
  for (size_t parent = kSymbols; roots.size() > 1; ++parent) {
    uint32_t sum = 0;
    for (int child = 0; child < 2; ++child, roots.pop()) {
      sum += roots.top().first;
      parents[roots.top().second] = parent;
    }
    roots.emplace(sum, parent);
  }
  BySymbol depths{};
  for (size_t symbol = 0; symbol < kSymbols; ++symbol) {
    for (size_t node = parents[symbol]; node != 0; node = parents[node]) ++depths[symbol];
  }
  return depths;
}

HuffmanCode CodeFor(BySymbol counts) {
  HuffmanCode code{.lengths = TreeDepths(counts)};
  while (std::ranges::max(code.lengths) > kLongestCode) {  // Evener counts give a flatter tree.
    for (uint32_t& count : counts) count = (count + 1) / 2;
    code.lengths = TreeDepths(counts);
  }
  uint32_t next = 0;  // The reader numbers the longest codes first, in the order of their symbols.
  for (uint32_t length = kLongestCode; length > 0; --length, next /= 2) {
    for (size_t symbol = 0; symbol < kSymbols; ++symbol) {
      if (code.lengths[symbol] == length) code.bits[symbol] = next++;
    }
  }
  return code;
}

// Whether the code saves more than its description and the streams' ends can take.
bool IsWorthCoding(const HuffmanCode& code, const BySymbol& counts, size_t bytes) {
  size_t bits = 0;
  for (size_t symbol = 0; symbol < kSymbols; ++symbol) bits += size_t{counts[symbol]} * code.lengths[symbol];
  return bits > 0 && (bits / 8) + kSymbols < bytes;
}

// Half a byte for each symbol before the last, whose length the reader works out.
char* Describe(const BySymbol& lengths, char* out) {
  size_t last = kSymbols - 1;
  while (lengths[last] == 0) --last;
  const uint32_t longest = std::ranges::max(lengths);
  const auto weight = [&](size_t symbol) {
    return symbol < last && lengths[symbol] > 0 ? longest + 1 - lengths[symbol] : 0;
  };
  *out++ = static_cast<char>(127 + last);
  for (size_t symbol = 0; symbol < last; symbol += 2) {
    *out++ = static_cast<char>((weight(symbol) << 4) | weight(symbol + 1));
  }
  return out;
}

char* WriteStream(std::string_view bytes, const HuffmanCode& code, char* out) {
  constexpr size_t kTogether = BitWriter::kCapacity / kLongestCode;
  BitWriter stream(out);
  size_t left = bytes.size();
  for (; left >= kTogether; stream.Flush()) {
#pragma GCC unroll 8
    for (size_t i = 0; i < kTogether; ++i) {
      const auto symbol = static_cast<uint8_t>(bytes[--left]);
      stream.Add(code.bits[symbol], code.lengths[symbol]);
    }
  }
  while (left > 0) {
    const auto symbol = static_cast<uint8_t>(bytes[--left]);
    stream.Add(code.bits[symbol], code.lengths[symbol]);
  }
  return stream.Close();
}

char* WriteCoded(std::string_view bytes, const HuffmanCode& code, char* out) {
  char* const sizes = Describe(code.lengths, out + kCodedHeaderBytes);  // Of each stream but the last.
  char* end = sizes + ((kStreams - 1) * sizeof(uint16_t));
  const size_t share = (bytes.size() + kStreams - 1) / kStreams;
  for (size_t stream = 0; stream < kStreams; ++stream) {
    const char* const start = end;
    end = WriteStream(bytes.substr(stream * share, share), code, end);
    const auto size = static_cast<uint16_t>(end - start);
    if (stream + 1 < kStreams) std::memcpy(sizes + (stream * sizeof size), &size, sizeof size);
  }
  constexpr uint64_t kCodedWith18BitSizes = 0b1110;
  const uint64_t header = kCodedWith18BitSizes | (bytes.size() << 4) | ((end - out - kCodedHeaderBytes) << 22);
  std::memcpy(out, &header, kCodedHeaderBytes);
  return end;
}

}  // namespace

char* WriteLiterals(std::string_view bytes, char* out) {
  Assert(bytes.size() <= kMostLiterals, "literals fit a block");
  if (const std::optional<BySymbol> counts = bytes.size() >= kFewestToCode ? CountSymbols(bytes) : std::nullopt) {
    const HuffmanCode code = CodeFor(*counts);
    if (IsWorthCoding(code, *counts, bytes.size())) return WriteCoded(bytes, code, out);
  }
  constexpr uint64_t kRawWith20BitSize = 0b1100;
  return std::ranges::copy(bytes, PutHeader(kRawWith20BitSize | (bytes.size() << 4), kLiteralsHeaderBytes, out)).out;
}

}  // namespace calve
