#pragma once

#include <string>
#include <string_view>

#include "stream/format/input_format.h"

namespace calve {

inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

// Surrogates are written too, so that a later check of the text finds them.
void AppendUtf8(char32_t code_point, std::string& out);

// The record in UTF-8: itself, or else `scratch`, padded as a chunk is. Nothing if it is not in the encoding.
std::optional<std::string_view> ToUtf8(std::string_view record, Encoding encoding, std::string& scratch);

// From text that has no byte-order mark: kAuto if it is all ASCII.
Encoding GuessEncoding(std::string_view sample);

}  // namespace calve
