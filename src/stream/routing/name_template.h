#pragma once

#include <string>
#include <string_view>

#include "catalog/catalog.h"

namespace calve {

// A table name with a {} in it.
class NameTemplate {
 public:
  static constexpr std::string_view kPlaceholder = "{}";

  // Anything but one {}, in the last part, is a kUsage error.
  explicit NameTemplate(const TableName& pattern);

  // Depends on nothing but the value, which may be any bytes, and adds only lower-case letters, digits and underscores.
  // Stored tables rely on it. The result is never the mark's table or one of dead letters.
  TableName TableFor(std::string_view value) const;

  // Holds the stream's low-water mark.
  TableName MarkTable() const { return Fill("_routing"); }

 private:
  TableName Fill(std::string_view text) const;

  Namespace space_;
  std::string prefix_;
  std::string suffix_;
};

}  // namespace calve
