#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "data/arrow_schema.h"

namespace calve {

// The cells of a top-level column as bytes that sort as its values do. Null is no bytes, and promoting the column
// leaves them as they are.
class RowVersions {
 public:
  // With no `column`, every version is null. One that has no order is a kUsage error.
  RowVersions(const Schema& schema, FieldId column, const arrow::RecordBatch& rows);

  std::string_view operator[](int64_t row) const {
    return ends_.empty() ? std::string_view()
                         : std::string_view(bytes_.data() + ends_[row], ends_[row + 1] - ends_[row]);
  }

 private:
  std::string bytes_;
  std::vector<size_t> ends_;  // After a leading 0.
};

// Compares two of those. Strings of digits alone, such as Oracle's change numbers, compare as the numbers that they
// are.
bool IsOlderVersion(std::string_view version, std::string_view other);

}  // namespace calve
