#include "sql/engine/size_function.h"

#include <duckdb/common/vector_operations/unary_executor.hpp>

namespace calve {
namespace {

duckdb::unique_ptr<duckdb::FunctionData> BindSize(duckdb::ClientContext& /*context*/, duckdb::ScalarFunction& function,
                                                  duckdb::vector<duckdb::unique_ptr<duckdb::Expression>>& arguments) {
  if (arguments[0]->HasParameter()) throw duckdb::ParameterNotResolvedException();
  function.arguments[0] = duckdb::ArrayType::ConvertToList(arguments[0]->return_type);
  if (function.arguments[0].InternalType() != duckdb::PhysicalType::LIST) {
    throw duckdb::BinderException(*arguments[0], "expected a list or a map, not %s",
                                  arguments[0]->return_type.ToString());
  }
  return nullptr;
}

void CountEntries(duckdb::DataChunk& arguments, duckdb::ExpressionState& /*state*/, duckdb::Vector& result) {
  duckdb::UnaryExecutor::Execute<duckdb::list_entry_t, int64_t>(
      arguments.data[0], result, arguments.size(),
      [](duckdb::list_entry_t list) { return static_cast<int64_t>(list.length); });
}

}  // namespace

duckdb::ScalarFunction SizeFunction() {
  return {"size", {duckdb::LogicalTypeId::ANY}, duckdb::LogicalTypeId::BIGINT, CountEntries, BindSize};
}

}  // namespace calve
