#include "table/rows/blind_changes.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "data/deletes/delete_writers.h"
#include "table/rows/edit.h"

namespace calve {
namespace {

Edit PlanEqualityDeletes(const Table& table, const KeyedRows& rows, bool insert, const RowChangeOptions& options) {
  if (table.metadata().format_version < 2) {
    Fail(ErrorKind::kUsage, "equality deletes need format version 2 or later, and the table has version 1");
  }
  rows.CheckKeyAgainst(table.metadata().schema());
  if (rows.size() == 0) return {};
  Edit edit{.written = {std::make_shared<NewFiles>(table.version().storage)}, .reach = Edit::Reach::kAnySnapshot};
  NewFiles& written = *edit.written.front();
  if (insert) {
    CheckIsTableSchema(rows.schema(), table.metadata());
    written.Add(WriteDataFiles(table, rows.schema(), rows.batches(), options.memory_bytes));
    edit.counts.inserted = rows.size();
  }
  const RowBatches keys = rows.KeyColumns();
  WriteTarget target = WriteTargetOf(table, keys.schema);
  target.spec = {};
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

Change ReplaceByEquality(std::shared_ptr<const KeyedRows> rows, bool insert, const RowChangeOptions& options) {
  const auto plan = [rows = std::move(rows), insert, options](const Table& table, const Snapshot*) {
    return PlanEqualityDeletes(table, *rows, insert, options);
  };
  return Replanning(plan, options);
}

}  // namespace calve
