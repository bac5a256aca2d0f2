#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/json_writer.h"
#include "data/arrow_schema.h"
#include "data/output/column_text.h"

// Types and values as Kafka Connect's JSON converter spells them, with Debezium's logical types.
namespace calve {

// Writes an object. `member` is its name in the struct around it, if it is in one, and `name` names a struct type.
void WriteConnectSchema(JsonWriter& json, const Field& field, std::string_view member, const std::string& name);

// Spells the cells of one column. `type` must outlive it.
class ConnectColumn {
 public:
  ConnectColumn(const Type& type, std::shared_ptr<arrow::Array> column);

  void Append(int64_t row, std::string& out) const;

 private:
  void AppendString(int64_t row, std::string& out) const;
  void AppendItems(int64_t row, std::string& out) const;

  const Type* type_;
  std::shared_ptr<arrow::Array> column_;
  ColumnText text_;
  std::vector<ConnectColumn> children_;
  std::vector<std::string> keys_;  // For each child of a struct: its name in JSON, and a colon.
};

}  // namespace calve
