#include "maintenance/compaction/row_moves.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "base/error.h"

namespace calve {
namespace {

constexpr size_t kRunsInBlock = 8192;
constexpr uint32_t kShortRun = 16;  // Asking for each of its rows is quicker than asking for the range.
constexpr uint32_t kLongestRun = uint32_t{1} << 20;
constexpr int64_t kSourcePositionMask = (int64_t{1} << kSourcePositionBits) - 1;

}  // namespace

void RowMoves::Record(std::span<const int64_t> sources, const RowPartitions& partitions) {
  for (size_t row = 0; row < sources.size(); ++row) {
    const PartitionNumber partition = partitions[partitions.size() == 1 ? 0 : row];
    if (partition >= rows_.size()) rows_.resize(partition + 1);
    ++rows_[partition];
    if (!runs_.empty()) {
      Run& last = runs_.back();
      if (last.source + last.rows == sources[row] && last.partition == partition && last.rows < kLongestRun) {
        ++last.rows;
        continue;
      }
    }
    if (runs_.size() == kRunsInBlock) {
      if (!spill_) spill_ = std::make_unique<SpillFile>(spill_folder_, *random_);
      spill_->Append({reinterpret_cast<const char*>(runs_.data()), kRunsInBlock * sizeof(Run)});
      ++spilled_blocks_;
      runs_.clear();
    }
    runs_.push_back({.source = sources[row], .rows = 1, .partition = partition});
  }
}

void RowMoves::Finish(const std::vector<Partition>& partitions, std::span<const DataFile> outputs) {
  std::map<std::string, size_t> numbers;
  for (size_t at = 0; at < partitions.size(); ++at) numbers.emplace(PartitionKey(partitions[at]), at);
  rows_.resize(partitions.size());
  outputs_.resize(partitions.size());
  for (const DataFile& file : outputs) {
    std::vector<Output>& files = outputs_[numbers.at(PartitionKey(file.partition))];
    files.push_back({.number = output_count_++, .end = (files.empty() ? 0 : files.back().end) + file.record_count});
  }
  for (const auto& [files, rows] : std::views::zip(outputs_, rows_)) {
    Assert((files.empty() ? 0 : files.back().end) == rows, "a rewrite's files hold the rows that it wrote");
  }
}

RowMoves::Translation RowMoves::Translate(const std::vector<PositionSet>& inputs) const {
  Translation result{.outputs = std::vector<PositionSet>(output_count_), .found = std::vector<int64_t>(inputs.size())};
  if (std::ranges::all_of(inputs, &PositionSet::empty)) return result;
  std::vector<int64_t> passed(rows_.size());
  const auto place = [&](const Run& run, int64_t row) {
    const std::vector<Output>& files = outputs_[run.partition];
    row += passed[run.partition];
    const auto file = std::ranges::upper_bound(files, row, {}, &Output::end);
    result.outputs[file->number].Add(row - (file == files.begin() ? 0 : (file - 1)->end));
    ++result.found[run.source >> kSourcePositionBits];
  };
  const auto follow = [&](const Run& run) {
    const PositionSet& wanted = inputs[run.source >> kSourcePositionBits];
    const int64_t first = run.source & kSourcePositionMask;
    if (run.rows > kShortRun) {
      for (const int64_t position : wanted.Between(first, first + run.rows)) place(run, position - first);
    } else {
      for (int64_t row = 0; row < run.rows; ++row) {
        if (wanted.Contains(first + row)) place(run, row);
      }
    }
    passed[run.partition] += run.rows;
  };
  std::vector<Run> block(spilled_blocks_ > 0 ? kRunsInBlock : 0);
  const std::span bytes(reinterpret_cast<char*>(block.data()), block.size() * sizeof(Run));
  for (int64_t number = 0; number < spilled_blocks_; ++number) {
    spill_->Read(number * std::ssize(bytes), bytes);
    std::ranges::for_each(block, follow);
  }
  std::ranges::for_each(runs_, follow);
  return result;
}

}  // namespace calve
