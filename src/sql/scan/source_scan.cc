#include "sql/scan/source_scan.h"

#include <arrow/record_batch.h>

#include <algorithm>

#include "sql/engine/convert/to_chunk.h"
#include "sql/engine/convert/types.h"
#include "sql/engine/errors.h"
#include "sql/scan/plan_copies.h"

namespace calve {
namespace {

struct SourceBinding final : duckdb::TableFunctionData {
  std::shared_ptr<SharedSource> source;

  bool SupportStatementCache() const override { return false; }
};

struct SourceCursor final : duckdb::GlobalTableFunctionState {
  std::move_only_function<Batch()> next;
  std::vector<std::pair<int, VectorFiller>> columns;
  Batch batch;
  int64_t row = 0;
  bool is_done = false;
};

struct NamedSourceInfo final : duckdb::TableFunctionInfo {
  const NamedSources* sources = nullptr;
};

duckdb::unique_ptr<duckdb::GlobalTableFunctionState> OpenSource(duckdb::ClientContext& /*context*/,
                                                                duckdb::TableFunctionInitInput& input) {
  const RowSource& source = input.bind_data->Cast<SourceBinding>().source->rows;
  auto cursor = duckdb::make_uniq<SourceCursor>();
  std::vector<std::string> names;
  for (const duckdb::column_t column : input.column_ids) {
    const Field& field = source.schema.fields[column];
    if (!std::ranges::contains(names, field.name)) names.push_back(field.name);
    cursor->columns.emplace_back(source.open_columns ? std::ranges::find(names, field.name) - names.begin() : column,
                                 field);
  }
  cursor->next = InsideEngine([&] { return source.open_columns ? source.open_columns(names) : source.open(); });
  return cursor;
}

void ReadSource(duckdb::ClientContext& context, duckdb::TableFunctionInput& input, duckdb::DataChunk& output) {
  auto& cursor = input.global_state->Cast<SourceCursor>();
  InsideEngine([&] {
    while (!cursor.is_done && (!cursor.batch || cursor.row == cursor.batch->num_rows())) {
      if (context.interrupted) throw duckdb::InterruptException();
      cursor.batch = cursor.next();
      cursor.row = 0;
      cursor.is_done = !cursor.batch;
    }
    if (cursor.is_done) return;
    const Cells cells{.first = cursor.row,
                      .count = std::min<int64_t>(cursor.batch->num_rows() - cursor.row, STANDARD_VECTOR_SIZE)};
    for (size_t at = 0; auto& [column, filler] : cursor.columns) {
      filler.Fill(cursor.batch->column_data(column), cells, output.data[at++]);
    }
    output.SetCardinality(cells.count);
    cursor.row += cells.count;
  });
}

duckdb::unique_ptr<duckdb::FunctionData> BindNamedSource(duckdb::ClientContext& /*context*/,
                                                         duckdb::TableFunctionBindInput& input,
                                                         duckdb::vector<duckdb::LogicalType>& types,
                                                         duckdb::vector<std::string>& names) {
  const NamedSources& sources = *input.info->Cast<NamedSourceInfo>().sources;
  const auto found = sources.find(input.inputs[0].ToString());
  if (found == sources.end()) throw duckdb::BinderException("there is no source %s", input.inputs[0].ToSQLString());
  types = ToEngineTypes(found->second->rows.schema);
  names.append_range(EngineNames(found->second->rows.schema.fields));
  return BindSourceScan(found->second);
}

}  // namespace

duckdb::unique_ptr<duckdb::FunctionData> BindSourceScan(std::shared_ptr<SharedSource> source) {
  auto binding = duckdb::make_uniq<SourceBinding>();
  binding->source = std::move(source);
  return binding;
}

duckdb::TableFunction SourceScanFunction() {
  duckdb::TableFunction function("calve_rows", {}, ReadSource, RefuseCall, OpenSource);
  function.projection_pushdown = true;
  function.get_virtual_columns = [](duckdb::ClientContext& /*context*/,
                                    duckdb::optional_ptr<duckdb::FunctionData> /*data*/) {
    return duckdb::virtual_column_map_t();
  };
  function.serialize = [](duckdb::Serializer& serializer, duckdb::optional_ptr<duckdb::FunctionData> data,
                          const duckdb::TableFunction& /*function*/) {
    WriteAddress(serializer, 100, data->Cast<SourceBinding>().source.get());
  };
  function.deserialize = [](duckdb::Deserializer& deserializer, duckdb::TableFunction& /*function*/) {
    return BindSourceScan(ReadAddress<SharedSource>(deserializer, 100)->shared_from_this());
  };
  return function;
}

duckdb::TableFunction NamedSourceFunction(const NamedSources& sources) {
  duckdb::TableFunction function = SourceScanFunction();
  function.name = kNamedSourceFunction;
  function.arguments = {duckdb::LogicalTypeId::VARCHAR};
  function.bind = BindNamedSource;
  auto info = duckdb::make_shared_ptr<NamedSourceInfo>();
  info->sources = &sources;
  function.function_info = std::move(info);
  return function;
}

}  // namespace calve
