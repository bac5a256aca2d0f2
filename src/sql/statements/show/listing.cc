#include "sql/statements/show/listing.h"

#include <arrow/array/builder_base.h>
#include <arrow/record_batch.h>

#include <algorithm>

#include "data/arrow_status.h"
#include "table/inspect/cell.h"

namespace calve {

Listing::Listing(const std::vector<std::string>& columns, const std::vector<std::string>& flags) {
  for (const std::string& name : columns) {
    const TypeId type = std::ranges::contains(flags, name) ? TypeId::kBoolean : TypeId::kString;
    schema_.fields.push_back({.name = name, .type = Primitive(type)});
  }
  AssignFreshIds(schema_.fields, 0);
}

void Listing::Send(ResultSink& sink) const {
  arrow::ArrayVector columns;
  for (const Field& field : schema_.fields) {
    const std::unique_ptr<arrow::ArrayBuilder> builder = Unwrap(arrow::MakeBuilder(ToArrowType(field.type)));
    for (const std::vector<Value>& row : rows_) AppendCell(*builder, field.type, {.value = row[columns.size()]});
    columns.push_back(Unwrap(builder->Finish()));
  }
  sink.Begin(schema_);
  if (!rows_.empty())
    sink.Rows(arrow::RecordBatch::Make(ToArrowSchema(schema_), std::ssize(rows_), std::move(columns)));
  sink.End();
}

}  // namespace calve
