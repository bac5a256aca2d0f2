#pragma once

#include <string>
#include <string_view>

#include "stream/format/datum.h"
#include "stream/format/input_format.h"

// What untyped text stands for: a cell of CSV, or the value in a folder's name.
namespace calve {

// Numbers, booleans and dates come out in the spelling of JSON, which may lie in `scratch`. `cell` is not empty.
Scalar ReadCell(std::string_view cell, CellStyle style, std::string& scratch);

// The style that this cell can only be in; unknown where it fits several, or is no number or date.
CellStyle StyleShownBy(std::string_view cell);

bool IsJsonNumber(std::string_view text);

}  // namespace calve
