#pragma once

#include <memory>
#include <mutex>
#include <string_view>
#include <vector>

#include "data/deletes/delete_writers.h"
#include "table/rows/edit.h"
#include "table/scan/task_reader.h"

namespace calve {

// Takes rows out of data files in the way that the table asks for: by writing the files again without them, or by
// position deletes or deletion vectors. The table and the tasks must outlive it.
class RowRemover {
 public:
  // `command` is "delete", "update" or "merge", as in the names of the properties.
  //
  // `committed` is for an edit that outlives the staged snapshots that it reads: see WithoutStagedLineage().
  RowRemover(const Table& table, std::string_view command, int64_t memory_bytes,
             const TableMetadata* committed = nullptr);

  Isolation isolation() const { return isolation_; }

  // Once for each file, from as many threads as the executor has. `positions` are of live rows.
  void Remove(const FileTask& task, PositionSet positions);
  void RemoveAll(const FileTask& task);

  // In place of either: the task's rows that match, unread if all do and none is deleted. Returns how many. `reader`
  // has the filter, and gives only _pos.
  int64_t RemoveMatching(const FileTask& task, const TaskReader& reader);

  // The edit that also adds `new_rows`, which may be null. `filter` covers the rows of `head` that were looked at.
  Edit Finish(const Snapshot* head, Expression filter, const std::shared_ptr<NewFiles>& new_rows,
              const SnapshotTarget& target);
  Edit Finish(ReadBasis basis, const std::shared_ptr<NewFiles>& new_rows, const SnapshotTarget& target);

 private:
  void Rewrite(const FileTask& task, const PositionSet& positions);
  void WritePositionFiles();

  const Table& table_;
  const TableMetadata* committed_;
  bool merge_on_read_;
  Isolation isolation_;
  int64_t memory_bytes_;
  WriteTarget target_;
  TaskReader reader_;
  std::shared_ptr<NewFiles> written_;

  std::mutex mutex_;  // Of the rest.
  RowDelta delta_;
  std::vector<DeletedRows> unwritten_;
};

}  // namespace calve
