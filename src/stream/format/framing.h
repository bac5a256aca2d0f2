#pragma once

#include <string_view>

#include "stream/format/input_format.h"

// Where records begin and end in text. Each function starts between two records.
namespace calve {

// How much of `text` is records that no later byte can change.
size_t WholeRecordBytes(const InputFormat& format, std::string_view text);

struct JsonSpan {
  size_t begin = 0;  // After white space, and the brackets and commas of an array of records.
  size_t end = 0;
  bool is_whole = false;  // Otherwise it runs to the end of the text, or there is none.
};

// The first record of an array, or of objects that span or share lines. Whatever is malformed is marked off as a record
// too, for the parser to refuse.
JsonSpan FindJsonDocument(std::string_view text);

}  // namespace calve
