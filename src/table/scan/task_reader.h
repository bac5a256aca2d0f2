#pragma once

#include <functional>
#include <memory>

#include "data/file_reader.h"
#include "spec/position_set.h"
#include "table/scan/plan.h"

namespace calve {

// Reads the live rows of file tasks. Thread-safe; it keeps delete files that several tasks share.
class TaskReader {
 public:
  // `projection` may hold _file, _pos, _row_id and _last_updated_sequence_number at its top level. The filter may use
  // columns that it lacks.
  TaskReader(Table table, Schema projection, Expression filter = {}, ReadCounts* counts = nullptr);
  ~TaskReader();

  // Hands over, in file order, the rows that are not deleted and that match.
  void Read(const FileTask& task, const std::function<void(const Batch&)>& consume) const;

  // What the task's deletion vector or position delete files delete. Equality deletes are not in it.
  PositionSet DeletedPositions(const FileTask& task) const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace calve
