#include "table/write/writer_pool.h"

#include <algorithm>
#include <utility>

#include "table/write/new_files.h"

namespace calve {

WriterPool::WriterPool(Runtime runtime, int64_t memory_bytes)
    : runtime_(std::move(runtime)), memory_bytes_(memory_bytes), slots_(runtime_.executor->concurrency()) {}

WriterPool::~WriterPool() {
  for (const Slot& slot : slots_) {
    if (slot.target) DeleteDataFiles(*slot.target->storage, slot.files);
  }
}

void WriterPool::Slot::CloseWriter() {
  if (writer) files.append_range(std::exchange(writer, nullptr)->Close());
}

void WriterPool::Write(const std::shared_ptr<const WriteTarget>& target, const Batch& batch) {
  size_t index = 0;
  while (!slots_[index].mutex.try_lock()) index = (index + 1) % slots_.size();
  Slot& slot = slots_[index];
  const std::scoped_lock lock(std::adopt_lock, slot.mutex);
  if (slot.target != target || !slot.writer) {
    slot.CloseWriter();
    slot.target = target;
    slot.writer = std::make_unique<FanoutWriter>(*target, runtime_.random->Uuid(), memory_bytes_ / std::ssize(slots_));
  }
  slot.writer->Write(batch);
}

std::vector<DataFile> WriterPool::Close() {
  runtime_.executor->ParallelFor(slots_.size(), [&](size_t index) { slots_[index].CloseWriter(); });
  std::vector<DataFile> files;
  for (Slot& slot : slots_) files.append_range(std::exchange(slot.files, {}));
  return files;
}

}  // namespace calve
