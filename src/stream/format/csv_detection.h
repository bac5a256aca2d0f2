#pragma once

#include <string_view>

#include "stream/format/input_format.h"

namespace calve {

// Fills in the dialect, the preamble, the names and the styles from the first whole lines of a file. `format` comes
// with its encoding, and with the bytes before `sample` as its preamble. True if the sample is plainly a table: several
// columns, in every row.
bool DetectCsv(std::string_view sample, const FormatOptions& options, InputFormat& format);

}  // namespace calve
