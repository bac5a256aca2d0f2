#pragma once

#include <string>
#include <vector>

#include "data/arrow_schema.h"

namespace calve {

// Spells the cells of one column. `type` must outlive it.
class ColumnText {
 public:
  ColumnText(const Type& type, std::shared_ptr<arrow::Array> column);

  bool IsNull(int64_t row) const;

  void AppendJson(int64_t row, std::string& out) const;

  // A cell that is not null: a primitive as ToText() has it, anything else as JSON.
  void AppendText(int64_t row, std::string& out) const;

 private:
  void AppendObject(int64_t row, std::string& out) const;
  void AppendList(int64_t row, std::string& out) const;
  void AppendMap(int64_t row, std::string& out) const;
  bool IsBareInJson(int64_t row) const;

  const Type* type_;
  std::shared_ptr<arrow::Array> column_;
  std::vector<ColumnText> children_;
  std::vector<std::string> keys_;  // For each child of a struct: its name in JSON, and a colon.
};

}  // namespace calve
