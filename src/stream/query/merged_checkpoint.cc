#include "stream/query/merged_checkpoint.h"

#include <arrow/record_batch.h>

#include "data/row_keys.h"
#include "stream/keyed/keyed_writer.h"
#include "table/write/data_files.h"
#include "table/write/new_files.h"

namespace calve {

Checkpoint MergeCheckpoint(Attempt& attempt, const Checkpoint& checkpoint, const MergeHook& hook, KeyedCommits& keyed,
                           const std::string& scratch_folder, int64_t memory_limit) {
  const Table& table = attempt.table();
  ByteStrings keys;
  for (const Batch& deltas : checkpoint.deltas) {
    const RowKeys of_batch(hook.delta_schema, hook.key, *deltas);
    for (int64_t row = 0; row < deltas->num_rows(); ++row) keys.Add(of_batch[row]);
  }
  const auto target = std::make_shared<const WriteTarget>(WriteTargetOf(table, checkpoint.table.schema));
  KeyedWriter writer(target->storage, table.runtime(),
                     {.scratch_folder = scratch_folder, .memory_limit = memory_limit});
  for (const QueryRows& part : hook.merge(checkpoint, keyed.ReadRows(table, hook.key, keys))) {
    writer.Admit(target, part.rows, part.changes)();
  }
  Checkpoint merged = checkpoint;
  merged.keys = writer.Close(merged.files);
  const auto written = std::make_shared<NewFiles>(target->storage);
  written->Add(merged.files);
  attempt.Refer(written);
  return merged;
}

}  // namespace calve
