#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "stream/cdc/payload_reader.h"

namespace calve {

// A message's key as the columns of a row.
class MessageKey {
 public:
  Verdict Open(std::string_view bytes, FormatKind dialect, const ColumnsView& table);

  // An object, or else a single value whose column the key does not name. Good until the next Open().
  const Datum& value() const { return value_; }
  const SourceType* type() const { return payload_.type().get(); }

  std::vector<std::string> Names() const;

 private:
  PayloadReader payload_;
  JsonTreeParser tree_;
  std::string text_;
  Datum value_;
};

}  // namespace calve
