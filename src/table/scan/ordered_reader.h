#pragma once

#include <deque>
#include <functional>
#include <memory>

#include "table/scan/task_reader.h"

namespace calve {

// Reads the splits of tasks side by side, and hands over their batches in order on the calling thread. What it reads
// ahead is bounded. Destroying it abandons what has not been handed over.
class OrderedReader {
 public:
  // `consume` ends the reading by returning false, which Add() then returns too.
  OrderedReader(Executor& executor, const TaskReader& reader, std::function<bool(const Batch&)> consume);
  ~OrderedReader();

  // May hand over batches of this task and of earlier ones.
  bool Add(FileTask task);

  // Hands over the rest.
  void Finish();

 private:
  class ReadAhead;

  void DrainOldest();

  Executor* executor_;
  const TaskReader* reader_;
  std::function<bool(const Batch&)> consume_;
  bool wanted_ = true;
  std::deque<std::unique_ptr<ReadAhead>> window_;
};

}  // namespace calve
