// Changes to a table's rows.
#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <map>

#include "base/error.h"
#include "data/arrow_status.h"
#include "driver/driver.h"
#include "spec/metadata_columns.h"
#include "table/rows/edit.h"
#include "table/rows/file_rows.h"
#include "table/rows/row_changes.h"
#include "table/scan/task_reader.h"
#include "table/update_where.h"

namespace calve::driver {
namespace {

RowCounts& LastRowCounts() {
  static RowCounts counts;
  return counts;
}

RowChangeOptions RowOptionsOf(const Request& request) {
  return {.target = SnapshotTargetOf(request),
          .memory_bytes = request.Get("memory", kDefaultWriteMemory),
          .counts = &LastRowCounts()};
}

FieldId ColumnIdOf(const Table& table, const std::string& name) {
  const Field* field = table.metadata().schema().FindField(name);
  if (field == nullptr) Fail(ErrorKind::kUsage, "no column {}", name);
  return field->id;
}

// In small batches, so that tests cross their borders.
RowBatches SlicedRows(const Request& request, const Schema& schema) {
  constexpr int64_t kRowsPerBatch = 7;
  RowBatches rows{.schema = schema};
  const Batch all = BatchFromJson(request["rows"], schema);
  for (int64_t row = 0; row < all->num_rows(); row += kRowsPerBatch) {
    rows.batches.push_back(all->Slice(row, kRowsPerBatch));
  }
  return rows;
}

// With "index", the number of bytes for an index that later requests on the table and key share.
KeyLookup KeyLookupOf(const Request& request, const Table& table) {
  static std::map<std::pair<std::string, std::vector<FieldId>>, std::shared_ptr<KeyIndex>> indexes;
  KeyLookup lookup{.equality_deletes = request.Get("equality", false)};
  for (const auto& name : request.Get<std::vector<std::string>>("key")) lookup.key.push_back(ColumnIdOf(table, name));
  lookup.key = ResolveKey(table.metadata().schema(), lookup.key);
  if (request.Has("index")) {
    std::shared_ptr<KeyIndex>& index = indexes[{table.metadata().uuid, lookup.key}];
    if (!index) index = std::make_shared<KeyIndex>(lookup.key, KeyRoom{.memory_bytes = request.Get<int64_t>("index")});
    lookup.index = index;
  }
  return lookup;
}

Change PlanAppendRows(const Request& request, const Table& table) {
  const RowChangeOptions options = RowOptionsOf(request);
  const auto plan = [rows = SlicedRows(request, table.metadata().schema()), options](const Table& current,
                                                                                     const Snapshot*) {
    if (rows.batches.empty()) return Edit();
    CheckIsTableSchema(rows.schema, current.metadata());
    const auto files = std::make_shared<NewFiles>(current.version().storage);
    files->Add(WriteDataFiles(current, rows.schema, rows.batches, options.memory_bytes));
    Edit edit{
        .change = AppendFiles(files->files(), options.target), .written = {files}, .reach = Edit::Reach::kAnySnapshot};
    for (const Batch& batch : rows.batches) edit.counts.inserted += batch->num_rows();
    return edit;
  };
  return Replanning(plan, options);
}

Change PlanDeleteWhere(const Request& request, const Table& table) {
  return DeleteWhere(WhereOf(request, table), RowOptionsOf(request));
}

// "values" has a constant for each column to set.
Change PlanUpdateWhere(const Request& request, const Table& table) {
  std::map<FieldId, Json> values;
  for (const auto& [name, value] : request["values"].items()) values[ColumnIdOf(table, name)] = value;
  const auto update = [values](Batch rows, const Schema& schema) {
    for (int at = 0; at < rows->num_columns(); ++at) {
      const Field& field = schema.fields[at];
      if (!values.contains(field.id)) continue;
      const Value value = ValueFromJson(values.at(field.id), field.type);
      rows = Unwrap(rows->SetColumn(at, ToArrowField(field), ConstantColumn(field.type, value, rows->num_rows())));
    }
    return rows;
  };
  return UpdateWhere(WhereOf(request, table), update, RowOptionsOf(request));
}

Change PlanUpsert(const Request& request, const Table& table) {
  return Upsert(SlicedRows(request, table.metadata().schema()), KeyLookupOf(request, table), RowOptionsOf(request));
}

Change PlanDeleteByKey(const Request& request, const Table& table) {
  const KeyLookup lookup = KeyLookupOf(request, table);
  return DeleteByKey(SlicedRows(request, SelectFields(table.metadata().schema(), lookup.key)), lookup,
                     RowOptionsOf(request));
}

Json RowCountsRequest(const Request& /*request*/) {
  const RowCounts& counts = LastRowCounts();
  return {{"inserted", counts.inserted}, {"updated", counts.updated}, {"deleted", counts.deleted}};
}

// For each row: the integer in "column", _row_id and _last_updated_sequence_number.
Json LineageRequest(const Request& request) {
  const Table table = request.LoadTable();
  const TableMetadata& metadata = table.metadata();
  const Schema column = SelectFields(metadata.schema(), {ColumnIdOf(table, request.Text("column"))});
  const TaskReader reader(table, WithLineage(column, metadata));
  Json rows = Json::array();
  for (const FileTask& task : PlanFileTasks(table, metadata.Head(), {})) {
    reader.Read(task, [&](const Batch& batch) {
      for (int64_t row = 0; row < batch->num_rows(); ++row) {
        Json& cells = rows.emplace_back();
        for (const auto& cell : batch->columns()) {
          cells.push_back(cell->IsNull(row) ? Json() : Json(std::get<int64_t>(ValueAt(*cell, row))));
        }
      }
    });
  }
  return rows;
}

const Handlers kRowHandlers = {{"append_rows", Submitting(PlanAppendRows)},
                               {"delete_where", Submitting(PlanDeleteWhere)},
                               {"update_where", Submitting(PlanUpdateWhere)},
                               {"upsert", Submitting(PlanUpsert)},
                               {"delete_by_key", Submitting(PlanDeleteByKey)},
                               {"row_counts", RowCountsRequest},
                               {"lineage", LineageRequest}};

}  // namespace
}  // namespace calve::driver
