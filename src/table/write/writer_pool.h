#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "base/runtime.h"
#include "data/fanout_writer.h"
#include "data/row_place.h"

namespace calve {

// The open data files of one commit. A batch goes to the first writer that is idle, so a slow stream makes one file
// however many threads there are. Destroyed without Close(), it deletes what it wrote.
class WriterPool {
 public:
  WriterPool(Runtime runtime, int64_t memory_bytes);
  ~WriterPool();
  WriterPool(const WriterPool&) = delete;
  WriterPool& operator=(const WriterPool&) = delete;

  // For as many threads at once as the executor has. Another target closes the writer's files and starts new ones.
  //
  // `places` gets each row's place in a lane: the rows that one writer gives one partition, which fill its files in
  // order. Ask for them of every batch or of none.
  void Write(const std::shared_ptr<const WriteTarget>& target, const Batch& batch,
             std::vector<RowPlace>* places = nullptr);

  // `lanes` gets the lane of each file, if places were asked for.
  std::vector<DataFile> Close(std::vector<uint32_t>* lanes = nullptr);

 private:
  struct Slot {
    std::mutex mutex;
    std::shared_ptr<const WriteTarget> target;
    std::unique_ptr<FanoutWriter> writer;
    std::vector<DataFile> files;
    std::vector<uint32_t> file_lanes;
    std::vector<RowPlace> next_places;  // By the writer's number for a partition.

    void CloseWriter();
  };

  void Place(Slot& slot, const std::vector<uint32_t>& partitions, std::vector<RowPlace>& places);

  Runtime runtime_;
  int64_t memory_bytes_;
  std::vector<Slot> slots_;
  std::atomic<uint32_t> next_lane_ = 0;
};

}  // namespace calve
