#pragma once

#include <simdjson.h>

#include <optional>
#include <string>
#include <string_view>

#include "stream/format/datum.h"

namespace calve {

// Reads a value that is not an object or array, checking its syntax.
simdjson::error_code ReadScalar(simdjson::ondemand::value& value, simdjson::ondemand::json_type type, Scalar& out);

// Parses JSON into a Datum, within the nesting limit.
class JsonTreeParser {
 public:
  // `text` is followed by kChunkPadding readable bytes. Says what is wrong with it, if anything.
  std::optional<std::string> Parse(std::string_view text);

  // Good until the next Parse().
  Datum& root() { return root_; }

 private:
  simdjson::ondemand::parser parser_;
  Datum root_;
};

}  // namespace calve
