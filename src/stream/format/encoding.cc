#include "stream/format/encoding.h"

#include <simdjson.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace calve {
namespace {

// Bytes 0x80 to 0x9F of Windows-1252; the rest are their own code points. 0 marks those that it leaves undefined.
constexpr std::array<char16_t, 32> kWindowsRange = {u'€', 0,    u'‚', u'ƒ', u'„', u'…', u'†', u'‡', u'ˆ', u'‰', u'Š',
                                                    u'‹', u'Œ', 0,    u'Ž', 0,    0,    u'‘', u'’', u'“', u'”', u'•',
                                                    u'–', u'—', u'˜', u'™', u'š', u'›', u'œ', 0,    u'ž', u'Ÿ'};

bool IsAscii(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; });
}

}  // namespace

void AppendUtf8(char32_t code_point, std::string& out) {
  std::array<uint8_t, 4> bytes{};
  out.append(bytes.begin(), bytes.begin() + utf8proc_encode_char(static_cast<int32_t>(code_point), bytes.data()));
}

std::optional<std::string_view> ToUtf8(std::string_view record, Encoding encoding, std::string& scratch) {
  if (encoding == Encoding::kWindows1252 ? IsAscii(record) : simdjson::validate_utf8(record)) return record;
  if (encoding == Encoding::kUtf8) return std::nullopt;
  scratch.clear();
  for (const unsigned char byte : record) {
    const char32_t code_point = byte >= 0x80 && byte < 0xA0 ? kWindowsRange[byte - 0x80] : byte;
    if (code_point == 0 && byte != 0) return std::nullopt;
    AppendUtf8(code_point, scratch);
  }
  const size_t size = scratch.size();
  scratch.append(simdjson::SIMDJSON_PADDING, ' ');
  return std::string_view(scratch.data(), size);
}

Encoding GuessEncoding(std::string_view sample) {
  Encoding guess = Encoding::kAuto;
  for (const std::string& line : Split(sample, sample.contains('\n') ? '\n' : '\r')) {
    if (IsAscii(line)) continue;
    if (IsUtf8(line)) return Encoding::kUtf8;  // Other encodings hardly ever make valid UTF-8 by chance.
    guess = Encoding::kWindows1252;
  }
  return guess;
}

}  // namespace calve
