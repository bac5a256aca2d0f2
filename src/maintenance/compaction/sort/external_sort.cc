#include "maintenance/compaction/sort/external_sort.h"

#include <arrow/array.h>
#include <arrow/compute/api_vector.h>
#include <arrow/datum.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/dictionary.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <ranges>
#include <utility>

#include "data/arrow_columns.h"
#include "data/arrow_status.h"

namespace calve {
namespace {

constexpr size_t kRunsMergedAtOnce = 32;
constexpr int64_t kLargestRunBytes = int64_t{256} << 20;  // Arrow's offsets have 32 bits.
constexpr int kDeepestSpilledType = 4096;

// A row, with enough of its key to decide most comparisons.
struct SortEntry {
  std::array<uint64_t, 2> head{};
  uint32_t row = 0;
};

CellBytes SortKeysIn(const arrow::RecordBatch& rows) { return CellBytes(*rows.column_data().back()); }

std::vector<uint32_t> SortedRowNumbers(const arrow::RecordBatch& rows) {
  const CellBytes keys = SortKeysIn(rows);
  std::vector<SortEntry> entries(rows.num_rows());
  for (uint32_t row = 0; row < entries.size(); ++row) {
    SortEntry& entry = entries[row];
    std::memcpy(entry.head.data(), keys[row].data(), std::min(keys[row].size(), sizeof entry.head));
    entry = {.head = {std::byteswap(entry.head[0]), std::byteswap(entry.head[1])}, .row = row};
  }
  std::ranges::sort(entries, [&](const SortEntry& a, const SortEntry& b) {
    if (a.head[0] != b.head[0]) return a.head[0] < b.head[0];
    return a.head[1] != b.head[1] ? a.head[1] < b.head[1] : keys[a.row] < keys[b.row];
  });
  std::vector<uint32_t> order;
  order.reserve(entries.size());
  for (const SortEntry& entry : entries) order.push_back(entry.row);
  return order;
}

}  // namespace

// Sorting copies a run once, and one more run gathers while each thread sorts.
ExternalSort::ExternalSort(WorkLimits limits, std::shared_ptr<Random> random)
    : limits_(std::move(limits)),
      random_(std::move(random)),
      run_bytes_(std::min(limits_.memory_bytes / (1 + (2 * std::max(limits_.threads, 1))), kLargestRunBytes)),
      block_bytes_(std::clamp<int64_t>(limits_.memory_bytes / (4 * int64_t{kRunsMergedAtOnce}), 16 << 10, 2 << 20)) {}

void ExternalSort::Add(const Batch& rows) {
  std::unique_lock lock(mutex_);
  if (!schema_) schema_ = rows->schema();
  held_.push_back(rows);
  held_bytes_ += MemoryOf(*rows) + (rows->num_rows() * int64_t{sizeof(SortEntry)});
  if (held_bytes_ < run_bytes_) return;
  if (!spill_) spill_ = std::make_unique<SpillFile>(limits_.spill_folder, *random_);
  held_bytes_ = 0;
  std::vector<Batch> batches = std::exchange(held_, {});
  lock.unlock();
  SpillRun(std::move(batches));
}

void ExternalSort::SortHeld(std::vector<Batch> batches, const Consumer& consume) const {
  if (batches.empty()) return;
  const Batch all = Unwrap(arrow::ConcatenateRecordBatches(batches));
  batches.clear();
  const int64_t count = all->num_rows();
  const arrow::UInt32Array order(count, arrow::Buffer::FromVector(SortedRowNumbers(*all)));
  const int64_t step = 1 + (count * block_bytes_ / MemoryOf(*all));
  for (int64_t row = 0; row < count; row += step) {
    limits_.pace();
    const auto options = arrow::compute::TakeOptions::NoBoundsCheck();
    consume(
        Unwrap(arrow::compute::Take(arrow::Datum(all), arrow::Datum(order.Slice(row, step)), options)).record_batch());
  }
}

void ExternalSort::SpillRun(std::vector<Batch> batches) {
  Run run;
  SortHeld(std::move(batches), [&](const Batch& rows) { Store(rows, *spill_, run); });
  const std::scoped_lock lock(mutex_);
  if (!run.empty()) runs_.push_back(std::move(run));
}

void ExternalSort::Store(const Batch& rows, SpillFile& file, Run& run) {
  auto options = arrow::ipc::IpcWriteOptions::Defaults();
  options.max_recursion_depth = kDeepestSpilledType;
  options.use_threads = false;
  const std::shared_ptr<arrow::Buffer> bytes = Unwrap(arrow::ipc::SerializeRecordBatch(*rows, options));
  run.push_back({.offset = file.Append(std::string_view(*bytes)), .size = bytes->size()});
}

Batch ExternalSort::Load(const Block& block) const {
  const std::shared_ptr<arrow::Buffer> bytes = Unwrap(arrow::AllocateBuffer(block.size));
  spill_->Read(block.offset, {bytes->mutable_data_as<char>(), static_cast<size_t>(block.size)});
  auto options = arrow::ipc::IpcReadOptions::Defaults();
  options.max_recursion_depth = kDeepestSpilledType;
  options.use_threads = false;
  arrow::io::BufferReader input(bytes);
  const arrow::ipc::DictionaryMemo no_dictionaries;
  return Unwrap(arrow::ipc::ReadRecordBatch(schema_, &no_dictionaries, options, &input));
}

// No row still on disk comes before the least of the last keys in memory, so all up to that key can go out together.
void ExternalSort::Merge(std::span<const Run> runs, const Consumer& consume) const {
  struct Cursor {
    std::span<const Block> unread;
    Batch rows;
  };
  std::vector<Cursor> cursors;
  for (const Run& run : runs) cursors.push_back({.unread = std::span(run).subspan(1), .rows = Load(run.front())});
  const auto last_key = [](const Cursor& cursor) { return SortKeysIn(*cursor.rows)[cursor.rows->num_rows() - 1]; };
  while (!cursors.empty()) {
    const std::string bound(last_key(*std::ranges::min_element(cursors, {}, last_key)));
    std::vector<Batch> due;
    for (Cursor& cursor : cursors) {
      const CellBytes keys = SortKeysIn(*cursor.rows);
      const auto rows = std::views::iota(int64_t{0}, cursor.rows->num_rows());
      const auto count = static_cast<int64_t>(
          std::ranges::partition_point(rows, [&](int64_t row) { return keys[row] <= bound; }) - rows.begin());
      if (count == 0) continue;
      due.push_back(cursor.rows->Slice(0, count));
      cursor.rows = cursor.rows->Slice(count);
      if (cursor.rows->num_rows() > 0 || cursor.unread.empty()) continue;
      cursor.rows = Load(cursor.unread.front());
      cursor.unread = cursor.unread.subspan(1);
    }
    std::erase_if(cursors, [](const Cursor& cursor) { return cursor.rows->num_rows() == 0; });
    SortHeld(std::move(due), consume);
  }
}

void ExternalSort::Finish(const Consumer& consume) {
  if (runs_.empty()) {
    SortHeld(std::exchange(held_, {}), consume);
    return;
  }
  SpillRun(std::exchange(held_, {}));
  while (runs_.size() > kRunsMergedAtOnce) {
    auto file = std::make_unique<SpillFile>(limits_.spill_folder, *random_);
    std::vector<Run> longer;
    for (size_t first = 0; first < runs_.size(); first += kRunsMergedAtOnce) {
      Run& run = longer.emplace_back();
      Merge(std::span(runs_).subspan(first, std::min(kRunsMergedAtOnce, runs_.size() - first)),
            [&](const Batch& rows) { Store(rows, *file, run); });
    }
    spill_ = std::move(file);
    runs_ = std::move(longer);
  }
  Merge(runs_, consume);
}

}  // namespace calve
