#include "table/rows/blind_changes.h"

#include <arrow/record_batch.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "data/deletes/delete_writers.h"
#include "table/rows/edit.h"

namespace calve {
namespace {

// An edit that has written the rows, and has no change yet.
Edit BeginWithRows(const Table& table, const Schema& schema, std::span<const Batch> batches, int64_t memory_bytes) {
  Edit edit{.written = {std::make_shared<NewFiles>(table.version().storage)}, .reach = Edit::Reach::kAnySnapshot};
  if (batches.empty()) return edit;
  CheckIsTableSchema(schema, table.metadata());
  edit.written.front()->Add(WriteDataFiles(table, schema, batches, memory_bytes));
  for (const Batch& batch : batches) edit.counts.inserted += batch->num_rows();
  return edit;
}

Edit PlanEqualityDeletes(const Table& table, const KeyedRows& rows, bool insert, const RowChangeOptions& options) {
  if (table.metadata().format_version < 2) {
    Fail(ErrorKind::kUsage, "equality deletes need format version 2 or later, and the table has version 1");
  }
  rows.CheckKeyAgainst(table.metadata().schema());
  if (rows.size() == 0) return {};
  Edit edit = BeginWithRows(table, rows.schema(), insert ? rows.batches() : std::vector<Batch>(), options.memory_bytes);
  const RowBatches keys = rows.KeyColumns();
  WriteTarget target = WriteTargetOf(table, keys.schema);
  target.spec = {};
  NewFiles& written = *edit.written.front();
  written.Add(WriteEqualityDeletes(target, table.runtime().random->Uuid(), rows.key(), keys.batches));

  edit.change = [files = written.files(), target = options.target](Attempt& attempt) {
    RowDelta delta{.added = files};
    const int32_t spec_id = StageUnpartitionedSpec(attempt);
    for (DataFile& file : delta.added) {
      if (file.content == FileContent::kEqualityDeletes) file.spec_id = spec_id;
    }
    ApplyRowDelta(std::move(delta), std::nullopt, target)(attempt);
  };
  return edit;
}

}  // namespace

int32_t StageUnpartitionedSpec(Attempt& attempt) {
  const auto find = [&] {
    return std::ranges::find_if(attempt.metadata().specs,
                                [](const PartitionSpec& spec) { return spec.fields.empty(); });
  };
  if (find() == attempt.metadata().specs.end()) attempt.Stage({update::AddSpec{}});
  return find()->id;
}

Change AppendRows(RowBatches rows, const RowChangeOptions& options) {
  for (const Batch& batch : rows.batches) CheckBatchForm(*batch, rows.schema);
  const auto plan = [rows = std::move(rows), options](const Table& table, const Snapshot*) {
    Edit edit = BeginWithRows(table, rows.schema, rows.batches, options.memory_bytes);
    if (edit.counts.inserted > 0) edit.change = AppendFiles(edit.written.front()->files(), options.target);
    return edit;
  };
  return Replanning(plan, options);
}

Change ReplaceByEquality(std::shared_ptr<const KeyedRows> rows, bool insert, const RowChangeOptions& options) {
  const auto plan = [rows = std::move(rows), insert, options](const Table& table, const Snapshot*) {
    return PlanEqualityDeletes(table, *rows, insert, options);
  };
  return Replanning(plan, options);
}

}  // namespace calve
