#include "sql/write/functions/functions.h"

#include <arrow/array.h>

#include <algorithm>
#include <duckdb.hpp>
#include <duckdb/common/vector_operations/vector_operations.hpp>
#include <duckdb/execution/expression_executor.hpp>
#include <duckdb/main/client_context_state.hpp>
#include <duckdb/parser/parsed_data/create_scalar_function_info.hpp>
#include <duckdb/planner/expression/bound_constant_expression.hpp>
#include <duckdb/planner/expression/bound_function_expression.hpp>
#include <map>
#include <utility>

#include "base/error.h"
#include "sql/engine/convert/to_chunk.h"
#include "sql/engine/convert/types.h"
#include "sql/engine/errors.h"
#include "sql/write/functions/filter.h"

namespace calve {
namespace {

using duckdb::LogicalType;
using duckdb::LogicalTypeId;
using BoundArguments = duckdb::vector<duckdb::unique_ptr<duckdb::Expression>>;

// What the functions of one connection refer to.
struct UsedColumns final : duckdb::ClientContextState {
  static UsedColumns& Of(duckdb::ClientContext& context) {
    return *context.registered_state->GetOrCreate<UsedColumns>("calve_columns");
  }

  const Field& FieldOf(duckdb::ClientContext& context, const duckdb::Expression& id) const {
    const duckdb::Value number =
        id.IsFoldable() ? duckdb::ExpressionExecutor::EvaluateScalar(context, id) : duckdb::Value();
    const auto found = number.IsNull() ? fields.end() : fields.find(number.GetValue<FieldId>());
    if (found == fields.end()) throw duckdb::BinderException("this function is only for Calve's own use");
    return *found->second;
  }

  bool has_functions = false;
  Schema schema;
  std::map<FieldId, const Field*> fields;
  ReadCondition condition;
};

// The source's type, with no field names in those structs that go by position. The engine's cast by name would drop a
// field that the target lacks.
LogicalType ForCastTo(const LogicalType& source, const LogicalType& target) {
  if (source.id() == LogicalTypeId::ARRAY && target.id() == LogicalTypeId::LIST) {
    return ForCastTo(LogicalType::LIST(duckdb::ArrayType::GetChildType(source)), target);
  }
  if (source.id() != target.id()) return source;
  if (source.id() == LogicalTypeId::LIST) {
    return LogicalType::LIST(ForCastTo(duckdb::ListType::GetChildType(source), duckdb::ListType::GetChildType(target)));
  }
  if (source.id() == LogicalTypeId::MAP) {
    return LogicalType::MAP(ForCastTo(duckdb::MapType::KeyType(source), duckdb::MapType::KeyType(target)),
                            ForCastTo(duckdb::MapType::ValueType(source), duckdb::MapType::ValueType(target)));
  }
  if (source.id() != LogicalTypeId::STRUCT) return source;
  auto given = duckdb::StructType::GetChildTypes(source);
  const auto& wanted = duckdb::StructType::GetChildTypes(target);
  const auto namesake = [&](const auto& field) {
    return std::ranges::find_if(wanted,
                                [&](const auto& other) { return ToLower(other.first) == ToLower(field.first); });
  };
  const auto is_known = [&](const auto& field) { return namesake(field) != wanted.end(); };
  if (std::ranges::all_of(given, is_known)) {
    for (auto& field : given) field.second = ForCastTo(field.second, namesake(field)->second);
    return LogicalType::STRUCT(std::move(given));
  }
  if (given.size() != wanted.size() || std::ranges::any_of(given, is_known)) {
    Fail(ErrorKind::kUsage, "the fields of {} do not match those of {}", source.ToString(), target.ToString());
  }
  for (size_t at = 0; at < given.size(); ++at) given[at] = {"", ForCastTo(given[at].second, wanted[at].second)};
  return LogicalType::STRUCT(std::move(given));
}

struct StoreBinding final : duckdb::FunctionData {
  duckdb::unique_ptr<FunctionData> Copy() const override { return duckdb::make_uniq<StoreBinding>(*this); }
  bool Equals(const FunctionData& other) const override { return place == other.Cast<StoreBinding>().place; }

  std::string place;  // For errors.
  duckdb::optional_idx position;
  LogicalType halfway;
};

duckdb::unique_ptr<duckdb::FunctionData> BindStore(duckdb::ClientContext& context, duckdb::ScalarFunction& function,
                                                   BoundArguments& arguments) {
  const UsedColumns& used = UsedColumns::Of(context);
  const Field& field = used.FieldOf(context, *arguments[1]);
  auto binding = duckdb::make_uniq<StoreBinding>();
  binding->place = Format("column {}", Quote(used.schema.NameOf(field.id)));
  binding->position = arguments[0]->GetQueryLocation();
  function.SetReturnType(ToEngineType(field.type));
  try {
    binding->halfway = ForCastTo(arguments[0]->return_type, function.GetReturnType());
  } catch (const Error& error) {
    ThrowIntoEngine(error.At(binding->place), binding->position);
  }
  return binding;
}

void CastInto(duckdb::ClientContext& context, duckdb::Vector& from, duckdb::Vector& to, duckdb::idx_t count) {
  if (from.GetType() == to.GetType()) {
    to.Reference(from);
  } else {
    duckdb::VectorOperations::Cast(context, from, to, count);
  }
}

void StoreValues(duckdb::DataChunk& arguments, duckdb::ExpressionState& state, duckdb::Vector& result) {
  const auto& binding = state.expr.Cast<duckdb::BoundFunctionExpression>().bind_info->Cast<StoreBinding>();
  try {
    duckdb::Vector halfway(binding.halfway, arguments.size());
    CastInto(state.GetContext(), arguments.data[0], halfway, arguments.size());
    CastInto(state.GetContext(), halfway, result, arguments.size());
  } catch (const duckdb::Exception& failure) {
    ThrowIntoEngine(Error(ErrorKind::kInvalid, duckdb::ErrorData(failure).RawMessage()).At(binding.place),
                    binding.position);
  }
}

duckdb::unique_ptr<duckdb::Expression> BindDefault(duckdb::FunctionBindExpressionInput& input) {
  const Field& field = UsedColumns::Of(input.context).FieldOf(input.context, *input.children[0]);
  return InsideEngine([&] {
    if (field.type.is_nested() && !IsNull(field.write_default)) {
      Fail(ErrorKind::kUsage, "column {} needs a value: the default of a struct, list or map cannot be used",
           Quote(field.name));
    }
    duckdb::Vector cell(ToEngineType(field.type));
    if (IsNull(field.write_default))
      return duckdb::make_uniq<duckdb::BoundConstantExpression>(duckdb::Value(cell.GetType()));
    VectorFiller(field).Fill(ConstantColumn(field.type, field.write_default, 1)->data(), {.count = 1}, cell);
    return duckdb::make_uniq<duckdb::BoundConstantExpression>(cell.GetValue(0));
  });
}

duckdb::unique_ptr<duckdb::Expression> BindFilter(duckdb::FunctionBindExpressionInput& input) {
  UsedColumns& used = UsedColumns::Of(input.context);
  BoundColumns columns;
  for (size_t at = 1; at + 1 < input.children.size(); at += 2) {
    columns.emplace_back(input.children[at + 1].get(), &used.FieldOf(input.context, *input.children[at]));
  }
  used.condition = InsideEngine([&] { return TranslateCondition(input.context, *input.children[0], columns); });
  return duckdb::make_uniq<duckdb::BoundConstantExpression>(duckdb::Value::BOOLEAN(true));
}

void AddFunctions(duckdb::ClientContext& context) {
  duckdb::ScalarFunction store("calve_store", {LogicalType::ANY, LogicalType::INTEGER}, LogicalType::ANY, StoreValues,
                               BindStore);
  store.SetFallible();
  duckdb::ScalarFunction by_default("calve_default", {LogicalType::INTEGER}, LogicalType::BOOLEAN, nullptr);
  by_default.SetBindExpressionCallback(BindDefault);
  duckdb::ScalarFunction filter("calve_filter", {LogicalType::ANY}, LogicalType::BOOLEAN, nullptr);
  filter.varargs = LogicalType::ANY;
  filter.SetBindExpressionCallback(BindFilter);
  for (duckdb::ScalarFunction* function : {&store, &by_default, &filter}) {
    function->SetNullHandling(duckdb::FunctionNullHandling::SPECIAL_HANDLING);
    duckdb::CreateScalarFunctionInfo info(*function);
    context.RegisterFunction(info);
  }
}

}  // namespace

void UseColumns(Engine& engine, Schema schema) {
  duckdb::ClientContext& context = *engine.connection().context;
  UsedColumns& used = UsedColumns::Of(context);
  if (!std::exchange(used.has_functions, true)) AddFunctions(context);
  used.schema = std::move(schema);
  used.fields.clear();
  ForEachField(used.schema.fields, [&](const Field& field) { used.fields[field.id] = &field; });
}

ReadCondition ReadFilter(Engine& engine, const EngineText& query) {
  UsedColumns& used = UsedColumns::Of(*engine.connection().context);
  used.condition = {};
  engine.Describe(query);
  return std::move(used.condition);
}

}  // namespace calve
