#include "table/write/writer_pool.h"

#include <arrow/record_batch.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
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
  if (!writer) return;
  std::vector<uint32_t> partitions;
  files.append_range(std::exchange(writer, nullptr)->Close(&partitions));
  if (next_places.empty()) return;
  for (const uint32_t partition : partitions) file_lanes.push_back(next_places.at(partition).file);
  next_places.clear();
}

void WriterPool::Write(const std::shared_ptr<const WriteTarget>& target, const Batch& batch,
                       std::vector<RowPlace>* places) {
  size_t index = 0;
  while (!slots_[index].mutex.try_lock()) index = (index + 1) % slots_.size();
  Slot& slot = slots_[index];
  const std::scoped_lock lock(std::adopt_lock, slot.mutex);
  if (slot.target != target || !slot.writer) {
    slot.CloseWriter();
    slot.target = target;
    slot.writer = std::make_unique<FanoutWriter>(*target, runtime_.random->Uuid(), memory_bytes_ / std::ssize(slots_));
  }
  std::vector<uint32_t> partitions;
  slot.writer->Write(batch, places != nullptr ? &partitions : nullptr);
  if (places == nullptr) return;
  places->resize(batch->num_rows());
  Place(slot, partitions, *places);
}

void WriterPool::Place(Slot& slot, const std::vector<uint32_t>& partitions, std::vector<RowPlace>& places) {
  for (size_t row = 0; row < places.size(); ++row) {
    const uint32_t partition = partitions[partitions.size() == 1 ? 0 : row];
    while (slot.next_places.size() <= partition) slot.next_places.push_back({.file = next_lane_++});
    places[row] = slot.next_places[partition];
    if (++slot.next_places[partition].row == 0)
      Fail(ErrorKind::kInvalid, "one commit has too many rows to find by key");
  }
}

std::vector<DataFile> WriterPool::Close(std::vector<uint32_t>* lanes) {
  runtime_.executor->ParallelFor(slots_.size(), [&](size_t index) { slots_[index].CloseWriter(); });
  std::vector<DataFile> files;
  for (Slot& slot : slots_) {
    files.append_range(std::exchange(slot.files, {}));
    if (lanes != nullptr) lanes->append_range(slot.file_lanes);
    slot.file_lanes.clear();
  }
  next_lane_ = 0;
  return files;
}

}  // namespace calve
