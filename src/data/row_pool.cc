#include "data/row_pool.h"

#include <arrow/array.h>
#include <arrow/compute/api_vector.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "data/arrow_columns.h"
#include "data/arrow_status.h"

namespace calve {
namespace {

constexpr uint32_t kStays = UINT32_MAX;

Batch TakeRows(const Batch& batch, std::vector<uint32_t> rows) {
  const int64_t count = std::ssize(rows);
  const auto indices = std::make_shared<arrow::UInt32Array>(count, arrow::Buffer::FromVector(std::move(rows)));
  return Unwrap(arrow::compute::Take(batch, indices, arrow::compute::TakeOptions::NoBoundsCheck())).record_batch();
}

// Rows on their way out, sorted by the turn of their partition.
struct Departures {
  Batch rows;
  std::vector<uint32_t> turns;  // Of each row, or one for all.

  Batch RowsOf(uint32_t turn) const {
    const auto [first, last] = std::ranges::equal_range(turns, turn);
    if (first == last) return nullptr;
    return last - first == std::ssize(turns) ? rows : rows->Slice(first - turns.begin(), last - first);
  }
};

// A stable counting sort of the rows whose partition has a turn.
Departures SortByTurn(const Batch& rows, const RowPartitions& partitions, const std::vector<uint32_t>& turn_of,
                      size_t turn_count) {
  std::vector<uint32_t> starts(turn_count + 1);
  for (const PartitionNumber partition : partitions) {
    if (turn_of[partition] != kStays) ++starts[turn_of[partition] + 1];
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<uint32_t> order(starts.back());
  std::vector<uint32_t> turns(starts.back());
  for (uint32_t row = 0; row < partitions.size(); ++row) {
    const uint32_t turn = turn_of[partitions[row]];
    if (turn == kStays) continue;
    turns[starts[turn]] = turn;
    order[starts[turn]++] = row;
  }
  return {.rows = TakeRows(rows, std::move(order)), .turns = std::move(turns)};
}

}  // namespace

void RowPool::Add(Batch rows, RowPartitions partitions) {
  const int64_t bytes_each = 1 + (MemoryOf(*rows) / std::ssize(partitions));
  for (const PartitionNumber partition : partitions) {
    if (partition >= partition_bytes_.size()) partition_bytes_.resize(partition + 1);
    partition_bytes_[partition] += bytes_each;
  }
  Store(std::move(rows), std::move(partitions));
}

int64_t RowPool::BytesOf(PartitionNumber partition) const {
  return partition < partition_bytes_.size() ? partition_bytes_[partition] : 0;
}

std::vector<PartitionNumber> RowPool::Largest(int64_t bytes) const {
  std::vector<PartitionNumber> partitions;
  for (PartitionNumber partition = 0; partition < partition_bytes_.size(); ++partition) {
    if (partition_bytes_[partition] > 0) partitions.push_back(partition);
  }
  std::ranges::stable_sort(partitions, std::greater(), [&](PartitionNumber number) { return BytesOf(number); });
  size_t count = 0;
  while (count < partitions.size() && bytes > 0) bytes -= BytesOf(partitions[count++]);
  partitions.resize(count);
  return partitions;
}

void RowPool::Drain(std::span<const PartitionNumber> partitions, const Consumer& consume) {
  std::vector<uint32_t> turn_of(partition_bytes_.size(), kStays);
  for (uint32_t turn = 0; turn < partitions.size(); ++turn) turn_of[partitions[turn]] = turn;

  std::vector<Departures> departures;
  tail_ = 0;
  tail_bytes_ = memory_ = 0;
  for (Segment& old : std::exchange(segments_, {})) {
    Segment segment = std::move(old);  // Freed as soon as its rows have been copied.
    std::vector<uint32_t> staying;
    RowPartitions staying_partitions;
    for (uint32_t row = 0; row < segment.partitions.size(); ++row) {
      if (turn_of[segment.partitions[row]] != kStays) continue;
      staying.push_back(row);
      staying_partitions.push_back(segment.partitions[row]);
    }
    if (staying.size() == segment.partitions.size()) {
      Store(std::move(segment.rows), std::move(segment.partitions));
    } else if (segment.partitions.size() == 1) {
      departures.push_back({.rows = std::move(segment.rows), .turns = {turn_of[segment.partitions.front()]}});
    } else {
      departures.push_back(SortByTurn(segment.rows, segment.partitions, turn_of, partitions.size()));
      if (!staying.empty()) Store(TakeRows(segment.rows, std::move(staying)), std::move(staying_partitions));
    }
  }

  for (uint32_t turn = 0; turn < partitions.size(); ++turn) {
    std::vector<Batch> rows;
    for (const Departures& source : departures) {
      if (Batch slice = source.RowsOf(turn)) rows.push_back(std::move(slice));
    }
    consume(partitions[turn], std::move(rows), std::exchange(partition_bytes_[partitions[turn]], 0));
  }
}

void RowPool::Store(Batch rows, RowPartitions partitions) {
  const auto bytes = MemoryOf(*rows) + static_cast<int64_t>(partitions.capacity() * sizeof(PartitionNumber));
  if (tail_bytes_ + bytes > segment_bytes_) MergeTail();
  segments_.push_back({.rows = std::move(rows), .partitions = std::move(partitions), .bytes = bytes});
  tail_bytes_ += bytes;
  memory_ += bytes;
}

void RowPool::MergeTail() {
  if (segments_.size() > tail_ + 1) {
    std::vector<Batch> batches;
    Segment merged;
    for (const Segment& segment : std::span(segments_).subspan(tail_)) {
      batches.push_back(segment.rows);
      merged.partitions.append_range(segment.partitions);
      merged.partitions.insert(merged.partitions.end(), segment.rows->num_rows() - segment.partitions.size(),
                               segment.partitions.front());
    }
    Collapse(merged.partitions);
    merged.partitions.shrink_to_fit();
    merged.rows = Unwrap(arrow::ConcatenateRecordBatches(batches));
    merged.bytes = MemoryOf(*merged.rows) + static_cast<int64_t>(merged.partitions.size() * sizeof(PartitionNumber));
    memory_ += merged.bytes - tail_bytes_;
    segments_.resize(tail_);
    segments_.push_back(std::move(merged));
  }
  tail_ = segments_.size();
  tail_bytes_ = 0;
}

}  // namespace calve
