#pragma once

#include <functional>
#include <memory>

#include "data/file_reader.h"
#include "spec/position_set.h"
#include "table/scan/plan.h"

namespace calve {

// The row groups or stripes of a file that start in a range of its bytes.
struct FileSplit {
  int64_t begin = 0;
  int64_t end = INT64_MAX;
  std::shared_ptr<const PositionSet> positions;  // If given, only these rows. Pages that hold none are not read.
};

// For a caller that tests the rows itself.
struct ReadHints {
  Expression wanted;     // Parts of the file in which no row passes may be left out. Of the table's own columns.
  bool compact = false;  // Columns may have the compact forms of ReadRequest.
};

// Splits that are worth reading side by side, in order. Together they hold each row of the file once.
std::vector<FileSplit> SplitsOf(const DataFile& file);

// Reads the live rows of file tasks. Thread-safe. It keeps and merges delete files that several tasks share, so give it
// the tasks of one snapshot only.
class TaskReader {
 public:
  // `projection` may hold _file, _pos, _row_id and _last_updated_sequence_number at its top level. The filter may use
  // columns that it lacks.
  TaskReader(Table table, Schema projection, Expression filter = {}, ReadCounts* counts = nullptr);
  ~TaskReader();

  // Hands over, in file order, the rows that are not deleted and that match.
  void Read(const FileTask& task, const std::function<void(const Batch&)>& consume) const;

  // The same for one split, a batch at each call and then null. It must not outlive this reader or the task.
  std::move_only_function<Batch()> Open(const FileTask& task, const FileSplit& split,
                                        const ReadHints& hints = {}) const;

  // Whether the file's partition and metrics prove that all its rows match.
  bool AllRowsMatch(const DataFile& file) const;

  // What the task's deletion vector or position delete files delete. Equality deletes are not in it.
  PositionSet DeletedPositions(const FileTask& task) const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace calve
