#include "maintenance/compaction/rewrite.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "data/arrow_columns.h"
#include "data/arrow_status.h"
#include "maintenance/compaction/sort/external_sort.h"
#include "maintenance/compaction/sort/sort_keys.h"
#include "table/rows/file_rows.h"
#include "table/scan/task_reader.h"
#include "table/write/data_files.h"

namespace calve {
namespace {

Batch WithoutLastColumn(const Batch& rows) { return Unwrap(rows->RemoveColumn(rows->num_columns() - 1)); }

// Writes rows whose last column is their source, and notes where each goes. Given a second thread, it writes on that.
class MovingWriter {
 public:
  MovingWriter(const WriteTarget& target, const Runtime& runtime, const WorkLimits& limits, int64_t memory_bytes)
      : executor_(limits.threads > 1 ? runtime.executor : nullptr),
        handful_bytes_(std::min(memory_bytes / 8, int64_t{8} << 20)),
        partitioner_(target.schema, target.spec),
        writer_(target, runtime.random->Uuid(), memory_bytes - (2 * handful_bytes_)),
        moves_(std::make_shared<RowMoves>(limits.spill_folder, runtime.random)) {}

  void Write(const Batch& rows) {
    if (!executor_) {
      WriteNow(rows);
      return;
    }
    waiting_.push_back(rows);
    waiting_bytes_ += MemoryOf(*rows);
    if (waiting_bytes_ < handful_bytes_) return;
    if (writing_) writing_->Join();
    waiting_bytes_ = 0;
    writing_ = executor_->Spawn([this, batches = std::exchange(waiting_, {})] {
      for (const Batch& batch : batches) WriteNow(batch);
    });
  }

  void Close(std::optional<int32_t> sort_order_id, RewrittenGroup& group) {
    if (writing_) writing_->Join();
    for (const Batch& batch : waiting_) WriteNow(batch);
    std::vector<DataFile> files = writer_.Close();
    for (DataFile& file : files) file.sort_order_id = sort_order_id;
    group.outputs->Add(std::move(files));
    moves_->Finish(partitioner_.partitions(), group.outputs->files());
    group.moves = moves_;
  }

 private:
  // The writer keeps each partition's rows in the order in which they come.
  void WriteNow(const Batch& sourced) {
    const Batch rows = WithoutLastColumn(sourced);
    moves_->Record(LongsOf(*sourced, rows->num_columns()), partitioner_.Assign(*rows));
    writer_.Write(rows);
  }

  std::shared_ptr<Executor> executor_;
  int64_t handful_bytes_;
  Partitioner partitioner_;
  FanoutWriter writer_;
  std::shared_ptr<RowMoves> moves_;
  std::vector<Batch> waiting_;
  int64_t waiting_bytes_ = 0;
  std::unique_ptr<Task> writing_;  // Last, so that it ends before what it uses.
};

class GroupRewriter {
 public:
  GroupRewriter(const CompactionPlan& plan, WorkLimits limits)
      : plan_(plan),
        limits_(std::move(limits)),
        schema_(WithLineage(plan.table.metadata().schema(), plan.table.metadata())),
        reader_(plan.table, WithPosition(schema_)) {}

  RewrittenGroup Rewrite(const FileGroup& group) const {
    RewrittenGroup result{.outputs = std::make_shared<NewFiles>(plan_.table.version().storage)};
    for (const FileTask& task : group.inputs) result.inputs.push_back({.task = task});
    WriteTarget target = WriteTargetOf(plan_.table, schema_);
    target.properties["write.target-file-size-bytes"] = std::to_string(group.output_file_bytes);
    // The readers take a quarter of the memory, and a sort half.
    const bool sorts = !plan_.ordering.fields.empty();
    MovingWriter writer(target, plan_.table.runtime(), limits_, limits_.memory_bytes / 4 * (sorts ? 1 : 3));
    const auto write = [&](const Batch& rows) { writer.Write(rows); };
    if (sorts) {
      Sort(result.inputs, write);
    } else {
      for (size_t number = 0; number < result.inputs.size(); ++number) Read(result.inputs[number], number, write);
    }
    writer.Close(plan_.ordering.sort_order_id, result);
    int64_t unwritten = 0;
    for (const RewrittenInput& input : result.inputs) unwritten += input.rows_moved;
    for (const DataFile& output : result.outputs->files()) unwritten -= output.record_count;
    Assert(unwritten == 0, "a rewrite writes as many rows as it reads");
    return result;
  }

 private:
  // Hands over the input's live rows, with their sources as the last column.
  void Read(RewrittenInput& input, size_t number, const ExternalSort::Consumer& consume) const {
    limits_.pace();
    reader_.Read(input.task, [&](const Batch& rows) {
      const int last = rows->num_columns() - 1;
      std::vector<int64_t> sources(std::from_range, LongsOf(*rows, last));
      for (int64_t& source : sources) source |= static_cast<int64_t>(number) << kSourcePositionBits;
      input.rows_moved += rows->num_rows();
      const auto column =
          std::make_shared<arrow::Int64Array>(rows->num_rows(), arrow::Buffer::FromVector(std::move(sources)));
      consume(Unwrap(rows->SetColumn(last, rows->schema()->field(last), column)));
      limits_.pace();
    });
    input.deleted = reader_.DeletedPositions(input.task);
    CheckRowCount(input);
  }

  // The input is about to leave the table, so this is the last chance to notice that it is damaged.
  static void CheckRowCount(const RewrittenInput& input) {
    const DataFile& file = input.task.data.file;
    const bool by_equality = input.task.has_equality_deletes();
    const int64_t expected = file.record_count - std::ssize(input.deleted.Between(0, file.record_count));
    if (input.rows_moved == expected || (by_equality && input.rows_moved < expected)) return;
    Fail(ErrorKind::kInvalid, "cannot compact {}: it gives {}, but the table records {}", file.location,
         Plural(input.rows_moved, "live row"), FormatCount(expected));
  }

  void Sample(const std::vector<RewrittenInput>& inputs, SortKeys& keys) const {
    int64_t total = 0;
    for (const RewrittenInput& input : inputs) total += input.task.data.file.record_count;
    const TaskReader reader(plan_.table, keys.sampled_schema());
    for (const RewrittenInput& input : inputs) {
      reader.Read(input.task, [&](const Batch& rows) {
        keys.Sample(*rows, total);
        limits_.pace();
      });
    }
    keys.EndSampling();
  }

  void Sort(std::vector<RewrittenInput>& inputs, const ExternalSort::Consumer& consume) const {
    SortKeys keys(plan_.ordering, schema_);
    if (plan_.ordering.interleaved) Sample(inputs, keys);
    WorkLimits half = limits_;
    half.memory_bytes /= 2;
    ExternalSort sort(half, plan_.table.runtime().random);
    LimitedExecutor(plan_.table.runtime(), limits_.threads).ParallelFor(inputs.size(), [&](size_t number) {
      Read(inputs[number], number, [&](const Batch& rows) {
        const int count = rows->num_columns();
        sort.Add(Unwrap(rows->AddColumn(count, "key", keys.Of(*rows, LongsOf(*rows, count - 1)))));
      });
    });
    sort.Finish([&](const Batch& rows) { consume(WithoutLastColumn(rows)); });
  }

  const CompactionPlan& plan_;
  WorkLimits limits_;  // Of one group.
  Schema schema_;
  TaskReader reader_;
};

}  // namespace

std::vector<RewrittenGroup> RewriteGroups(const CompactionPlan& plan, std::span<const FileGroup> groups,
                                          const WorkLimits& limits) {
  if (groups.empty()) return {};
  constexpr int64_t kMemoryForAThread = int64_t{32} << 20;
  const Runtime& runtime = plan.table.runtime();
  const int64_t threads = std::clamp<int64_t>(limits.memory_bytes / kMemoryForAThread, 1,
                                              LimitedExecutor(runtime, limits.threads).concurrency());
  const int64_t at_once = std::min(threads, std::ssize(groups));
  WorkLimits each = limits;
  each.memory_bytes /= at_once;
  each.threads = static_cast<int>(threads / at_once);

  const GroupRewriter rewriter(plan, std::move(each));
  std::vector<RewrittenGroup> results(groups.size());
  LimitedExecutor(runtime, static_cast<int>(at_once)).ParallelFor(groups.size(), [&](size_t at) {
    results[at] = rewriter.Rewrite(groups[at]);
  });
  return results;
}

}  // namespace calve
