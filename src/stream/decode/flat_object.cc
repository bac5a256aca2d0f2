#include "stream/decode/flat_object.h"

#include <immintrin.h>
#include <simdjson.h>

#include <bit>

#include "stream/source/chunk.h"

namespace calve {
namespace {

constexpr size_t kBlockBytes = 64;
constexpr size_t kMostQuotes = 4 * size_t{ScalarTokens::kMost};
static_assert(kBlockBytes <= kChunkPadding);

// Offsets in the text. Past the last there is room for what one more block would add.
using Quotes = std::array<uint32_t, kMostQuotes + kBlockBytes>;

// A bit for each byte of a block.
struct BlockBits {
  uint64_t quotes = 0;
  uint64_t past_ascii = 0;
  uint64_t unusual = 0;  // Those past ASCII, control characters and backslashes.
};

[[gnu::target("avx2"), gnu::always_inline]] inline BlockBits ClassifyBlock(const char* block) {
  BlockBits bits;
#pragma GCC unroll 2
  for (size_t at = 0; at < kBlockBytes; at += sizeof(__m256i)) {
    const __m256i bytes = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(block + at));
    const __m256i quotes = _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('"'));
    const __m256i backslashes = _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('\\'));
    const __m256i unusual = _mm256_or_si256(backslashes, _mm256_cmpgt_epi8(_mm256_set1_epi8(' '), bytes));
    bits.quotes |= uint64_t{static_cast<uint32_t>(_mm256_movemask_epi8(quotes))} << at;
    bits.past_ascii |= uint64_t{static_cast<uint32_t>(_mm256_movemask_epi8(bytes))} << at;
    bits.unusual |= uint64_t{static_cast<uint32_t>(_mm256_movemask_epi8(unusual))} << at;
  }
  return bits;
}

// Their number; or 0 if there are too many, or the text has a control character or a backslash, or is not UTF-8.
[[gnu::target("avx2,bmi,popcnt"), gnu::always_inline]] inline size_t FindQuotes(std::string_view text, Quotes& quotes) {
  constexpr size_t kTakenBlindly = 16;  // Cheaper than a loop whose end the processor cannot foresee.
  size_t count = 0;
  size_t wide_start = text.size();  // The stretch that holds every byte past ASCII.
  size_t wide_end = 0;
  for (size_t at = 0; at < text.size(); at += kBlockBytes) {
    const BlockBits bits = ClassifyBlock(&text[at]);
    const uint64_t within = ~uint64_t{0} >> (kBlockBytes - std::min(text.size() - at, kBlockBytes));
    const uint64_t wide = bits.past_ascii & within;
    if ((bits.unusual & within) != wide || count > kMostQuotes) return 0;
    wide_start = std::min<size_t>(wide_start, wide != 0 ? at + std::countr_zero(wide) : text.size());
    wide_end = wide != 0 ? at + std::bit_width(wide) : wide_end;

    uint64_t left = bits.quotes & within;
    uint32_t* next = &quotes[count];
    count += _mm_popcnt_u64(left);
    do {
#pragma GCC unroll 16
      for (size_t taken = 0; taken < kTakenBlindly; ++taken, left &= left - 1) *next++ = at + _tzcnt_u64(left);
    } while (left != 0);
  }
  const bool is_utf8 = wide_end == 0 || simdjson::validate_utf8(&text[wide_start], wide_end - wide_start);
  return is_utf8 && count <= kMostQuotes ? count : 0;
}

[[gnu::target("avx2,bmi,bmi2,popcnt")]] bool SplitAtQuotes(std::string_view text, ColumnBuilder& root,
                                                           ScalarTokens& tokens) {
  Quotes quotes;  // NOLINT(*-member-init)
  const size_t count = FindQuotes(text, quotes);
  if (count == 0 || count % 2 != 0) return false;
  quotes[count] = text.size();  // So that the closing brace stands where a comma would.
  const char* const base = text.data();
  for (size_t at = 0; at < count;) {
    const char* const key_end = base + quotes[at + 1];
    const int32_t position = root.FindChild({base + quotes[at] + 1, key_end});
    if (key_end[1] != ':' || !tokens.CanTake(position)) return false;
    const char* const start = key_end + (key_end[2] == ' ' ? 3 : 2);
    const bool is_string = *start == '"';
    at += 2 + (2 * static_cast<size_t>(is_string));
    const char* end = base + quotes[at] - 1;
    end -= *end == ' ' ? 1 : 0;
    if ((*end != ',' && at < count) || end <= start) return false;
    // What is not a string must at least not be an array or object, and have no space around it.
    constexpr char kBracketToBrace = 0x20;
    if ((end[-1] == '"') != is_string || (*start | kBracketToBrace) == '{' || *start == ' ' || end[-1] == ' ') {
      return false;
    }
    tokens.Set(position, start, end);
  }
  return true;
}

}  // namespace

bool SplitFlatObject(std::string_view text, ColumnBuilder& root, ScalarTokens& tokens) {
  return text.starts_with("{\"") && text.ends_with('}') && text.size() <= UINT32_MAX &&
         __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") && SplitAtQuotes(text, root, tokens);
}

}  // namespace calve
