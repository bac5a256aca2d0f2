#pragma once

#include <string>
#include <string_view>

#include "stream/format/datum.h"

namespace calve {

// What Debezium sends in place of a large value that an update left alone.
class Placeholder {
 public:
  // Empty for Debezium's default.
  explicit Placeholder(std::string_view text = {});

  // In any of the forms that it takes in a column's type.
  bool Is(const Datum& value) const;

  // In the forms that it takes in a string column.
  bool IsText(std::string_view text) const { return text == text_ || text == base64_ || text == hstore_; }

  // False only if no value in the JSON text is the placeholder.
  bool MayBeIn(std::string_view json) const;

 private:
  std::string text_;
  std::string base64_;
  std::string hstore_;
};

}  // namespace calve
