#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "base/runtime.h"
#include "data/fanout_writer.h"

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
  void Write(const std::shared_ptr<const WriteTarget>& target, const Batch& batch);

  std::vector<DataFile> Close();

 private:
  struct Slot {
    std::mutex mutex;
    std::shared_ptr<const WriteTarget> target;
    std::unique_ptr<FanoutWriter> writer;
    std::vector<DataFile> files;

    void CloseWriter();
  };

  Runtime runtime_;
  int64_t memory_bytes_;
  std::vector<Slot> slots_;
};

}  // namespace calve
