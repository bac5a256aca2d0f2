#include "stream/decode/flat_object.h"

#include <immintrin.h>
#include <simdjson.h>

#include <bit>

#include "stream/decode/json_token.h"
#include "stream/source/chunk.h"

#define CALVE_AVX2 gnu::target("avx2,bmi,bmi2")

namespace calve {
namespace {

constexpr size_t kVectorBytes = sizeof(__m256i);
static_assert(sizeof(KeyOrder::Key::lead) == kVectorBytes && kVectorBytes < kChunkPadding);

[[CALVE_AVX2, gnu::always_inline]] inline __m256i LoadVector(const char* at) {
  return _mm256_loadu_si256(reinterpret_cast<const __m256i*>(at));
}

[[CALVE_AVX2, gnu::always_inline]] inline __m256i BytesEqual(__m256i bytes, char wanted) {
  return _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(wanted));
}

[[CALVE_AVX2, gnu::always_inline]] inline uint32_t TopBits(__m256i bytes) { return _mm256_movemask_epi8(bytes); }

// A bit for each byte that is `least` or more, or is ASCII.
[[CALVE_AVX2, gnu::always_inline]] inline uint32_t BytesFrom(__m256i bytes, uint8_t least) {
  return TopBits(_mm256_cmpgt_epi8(bytes, _mm256_set1_epi8(static_cast<char>(least - 1))));
}

// Whether the bytes before the first of `stops` are UTF-8 in the usual sequences of two and three, which need no range
// check on their second byte. False says nothing.
[[CALVE_AVX2, gnu::always_inline]] inline bool IsUsualUtf8(__m256i bytes, uint32_t stops) {
  const uint64_t past_ascii = TopBits(bytes) & (stops ^ (stops - 1));
  const uint64_t leads = BytesFrom(bytes, 0xC0) & past_ascii;
  const uint64_t leads_of_three = BytesFrom(bytes, 0xE0) & past_ascii;
  const uint64_t unusual = (leads & ~BytesFrom(bytes, 0xC2)) | BytesFrom(bytes, 0xF0) |
                           TopBits(_mm256_or_si256(BytesEqual(bytes, '\xE0'), BytesEqual(bytes, '\xED')));
  return ((unusual & past_ascii) | (((leads << 1) | (leads_of_three << 2)) ^ (past_ascii & ~leads))) == 0;
}

// Past the string that opens at `start`. `limit` if it does not end before there, or is not valid.
template <bool kMayHaveEscapes = false>
[[CALVE_AVX2, gnu::always_inline]] inline const char* EndOfString(const char* start, const char* limit) {
  uint32_t past_ascii = 0;
  for (const char* at = start + 1; at < limit;) {
    const __m256i bytes = LoadVector(at);
    const __m256i controls = BytesEqual(_mm256_and_si256(bytes, _mm256_set1_epi8(~0x1F)), 0);
    const __m256i marks = _mm256_or_si256(BytesEqual(bytes, '"'), BytesEqual(bytes, '\\'));
    const uint32_t stops = TopBits(_mm256_or_si256(marks, controls));
    past_ascii |= TopBits(bytes) & (stops ^ (stops - 1));
    if (stops == 0) {
      at += kVectorBytes;
      continue;
    }
    const char* const stop = at + std::countr_zero(stops);
    if (kMayHaveEscapes && stop + 1 < limit && *stop == '\\' && stop[1] >= ' ') {
      at = stop + 2;
      continue;
    }
    if (stop >= limit || *stop != '"') break;
    const bool is_valid = past_ascii == 0 || (at == start + 1 && IsUsualUtf8(bytes, stops));
    if (!is_valid && !simdjson::validate_utf8(start, stop - start)) break;
    return stop + 1;
  }
  return limit;
}

// Where a number, boolean or null would end. It may be past `limit`.
[[CALVE_AVX2, gnu::always_inline]] inline const char* EndOfBareValue(const char* start, const char* limit) {
  const __m256i bytes = LoadVector(start);
  const uint32_t stops = TopBits(_mm256_or_si256(BytesEqual(bytes, ','), BytesEqual(bytes, '}')));
  if (stops == 0) [[unlikely]] {
    return limit;
  }
  return start + std::countr_zero(stops);
}

// Reads the key at `at`, and keeps its spelling. Moves `at` to the value, and gives the key's position or kNone.
[[CALVE_AVX2, gnu::always_inline]] inline int32_t LearnKey(const char*& at, const char* limit, ColumnBuilder& root) {
  const char* const start = at + (*at == ' ' ? 1 : 0);
  const char* const end = *start == '"' ? EndOfString(start, limit) : limit;
  if (end >= limit || *end != ':') return Column::kNone;
  const int32_t position = root.FindChild({start + 1, end - 1});
  if (position == Column::kNone) return position;
  const auto size = static_cast<uint32_t>(end + (end[1] == ' ' ? 2 : 1) - at);
  if (size <= kVectorBytes) {
    KeyOrder::Key& key = root.key_order().keys[position];
    std::memcpy(key.lead.data(), at, kVectorBytes);
    key.unused_bytes = static_cast<uint32_t>(~uint64_t{0} << size);
    key.size = size;
  }
  at += size;
  return position;
}

// Takes back the values of the first `count` keys.
[[gnu::noinline]] void TakeBackKeys(int count, ColumnBuilder& root) {
  const KeyOrder& order = root.key_order();
  for (int32_t position = order.first; count > 0; --count, position = order.keys[position].next) {
    root.child(position).Truncate(root.length());
  }
}

[[CALVE_AVX2, gnu::flatten]] size_t AppendMembers(std::string_view text, bool is_whole, ColumnBuilder& root) {
  KeyOrder::Key* const keys = root.key_order().keys.data();
  ColumnBuilder* const columns = &root.child(0);
  const int64_t row = root.length();
  const char* const limit = text.end();
  int32_t* guess = &root.key_order().first;
  int touched = 0;
  for (const char* at = text.begin() + 1;;) {
    int32_t position = *guess;
    const KeyOrder::Key& key = keys[position];
    const uint32_t same = TopBits(_mm256_cmpeq_epi8(LoadVector(at), LoadVector(key.lead.data())));
    if ((same | key.unused_bytes) == UINT32_MAX && key.size > 0) {
      at += key.size;
    } else {
      position = LearnKey(at, limit, root);
      if (position == Column::kNone) break;
      *guess = position;
    }
    ColumnBuilder& column = columns[position];
    if (at >= limit || !column.MoveTo(row)) break;
    ++touched;
    const char* const end = *at == '"' ? EndOfString(at, limit) : EndOfBareValue(at, limit);
    if (end == at || end >= limit || !AppendToken({at, end}, column)) break;
    if (*end != ',') {
      if (*end == '}' && (!is_whole || end + 1 == limit)) return end + 1 - text.begin();
      break;
    }
    at = end + 1;
    guess = &keys[position].next;
  }
  TakeBackKeys(touched, root);
  return 0;
}

// `limit` if it is not a scalar that ends before there.
[[CALVE_AVX2, gnu::always_inline]] inline const char* EndOfScalar(const char* start, const char* limit) {
  if (*start == '"') return EndOfString<true>(start, limit);
  const char* const end = EndOfBareValue(start, limit);
  if (end >= limit) return limit;
  const std::string_view token(start, end);
  return IsWord(token, "null") || IsWord(token, "true") || IsWord(token, "false") || IsJsonNumber(token) ? end : limit;
}

[[CALVE_AVX2]] const char* EndOfValue(const char* at, const char* limit) {
  if (*at != '{') return EndOfScalar(at, limit);
  do {
    at += at[1] == ' ' ? 2 : 1;
    if (at >= limit || *at != '"') return limit;
    at = EndOfString<true>(at, limit);
    if (at >= limit || *at != ':') return limit;
    at += at[1] == ' ' ? 2 : 1;
    at = at < limit ? EndOfScalar(at, limit) : limit;
  } while (at < limit && *at == ',');
  return at < limit && *at == '}' ? at + 1 : limit;
}

bool HasAvx2() { return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2"); }

size_t AppendIfObject(std::string_view text, bool is_whole, ColumnBuilder& root) {
  if (!text.starts_with('{') || root.child_count() == 0 || !HasAvx2()) return 0;
  if (root.key_order().keys.empty()) root.key_order().keys.resize(root.child_count());
  return AppendMembers(text, is_whole, root);
}

}  // namespace

bool AppendFlatObject(std::string_view text, ColumnBuilder& root) { return AppendIfObject(text, true, root) > 0; }

size_t AppendLeadingFlatObject(std::string_view text, ColumnBuilder& root) { return AppendIfObject(text, false, root); }

size_t SkipFlatValue(std::string_view text) {
  const char* const end = !text.empty() && HasAvx2() ? EndOfValue(text.begin(), text.end()) : text.end();
  return end < text.end() ? end - text.begin() : 0;
}

}  // namespace calve
