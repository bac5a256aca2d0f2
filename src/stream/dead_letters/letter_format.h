#pragma once

#include <string>
#include <string_view>

#include "stream/format/input_format.h"

// The text in a dead letter's columns.
namespace calve {

// Bytes that are not UTF-8 are shown as escapes.
std::string ReadableText(std::string_view bytes);

// All that decoding a record again takes, for the `format` column. Damage is a kInvalid error.
std::string FormatToJson(const InputFormat& format);
InputFormat FormatFromJson(std::string_view text);

}  // namespace calve
