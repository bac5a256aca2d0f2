#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "data/arrow_schema.h"

namespace calve {

// The key of each row as bytes that are equal exactly when the keys are. Null equals null, a null struct makes the
// columns in it null, and promoting a column leaves the bytes as they are.
class RowKeys {
 public:
  // `rows` has the Arrow form of `schema`. The key's columns are primitives outside lists and maps.
  RowKeys(const Schema& schema, const std::vector<FieldId>& key, const arrow::RecordBatch& rows);

  std::string_view operator[](int64_t row) const {
    return {bytes_.data() + ends_[row], bytes_.data() + ends_[row + 1]};
  }

 private:
  std::string bytes_;
  std::vector<size_t> ends_;  // After a leading 0.
};

}  // namespace calve
