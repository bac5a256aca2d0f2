#include "sql/write/new_rows.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "data/arrow_columns.h"
#include "data/arrow_status.h"
#include "data/required_columns.h"
#include "table/write/data_files.h"

namespace calve {
namespace {

constexpr int64_t kMostHandfulBytes = int64_t{4} << 20;
constexpr int64_t kBytesPerWriter = int64_t{32} << 20;

std::shared_ptr<const WriteTarget> TargetWithHints(const WriteDestination& to, Schema schema) {
  WriteTarget target = WriteTargetOf(to.table, std::move(schema));
  target.properties = to.properties;
  CheckWriteProperties(target.properties);
  return std::make_shared<const WriteTarget>(std::move(target));
}

}  // namespace

NewRows::NewRows(const Scope& scope, const WriteDestination& to, Schema schema, bool keep_order)
    : scope_(scope),
      target_(TargetWithHints(to, std::move(schema))),
      form_(ToArrowSchema(target_->schema)),
      ordering_(OrderingOf(to.table.metadata())),
      keep_order_(keep_order || !ordering_.fields.empty()),
      writers_(scope.runtime, scope.memory_limit / 4) {
  if (ordering_.fields.empty()) return;
  keys_.emplace(ordering_, target_->schema);
  sort_.emplace(WorkLimits{.memory_bytes = scope.memory_limit / 4,
                           .spill_folder = scope.spill_folder,
                           .threads = 1,
                           .pace = [&scope] { CheckInterrupt(scope); }},
                scope.runtime.random);
}

void NewRows::Add(const Batch& rows) {
  if (rows->num_rows() == 0) return;
  const Batch formed = arrow::RecordBatch::Make(form_, rows->num_rows(), rows->column_data());
  CheckRequired(*formed, target_->schema);
  if (sort_) {
    std::vector<int64_t> arrivals(rows->num_rows());
    std::ranges::iota(arrivals, count_);
    sort_->Add(Unwrap(formed->AddColumn(formed->num_columns(), "key", keys_->Of(*formed, arrivals))));
  } else {
    Queue(formed);
  }
  count_ += rows->num_rows();
}

void NewRows::Queue(const Batch& rows) {
  CheckInterrupt(scope_);
  waiting_.push_back(rows);
  waiting_bytes_ += MemoryOf(*rows);
  const int64_t share = scope_.memory_limit / 16 / scope_.runtime.executor->concurrency();
  if (waiting_bytes_ >= std::min(kMostHandfulBytes, share)) StartWriting();
}

// Each writer makes files of its own, so another joins in only when there is enough to write.
void NewRows::StartWriting() {
  Executor& executor = *scope_.runtime.executor;
  const int64_t writers =
      keep_order_ ? 1 : std::min<int64_t>(1 + (started_bytes_ / kBytesPerWriter), executor.concurrency());
  while (std::ssize(writing_) >= writers) JoinOldest();
  started_bytes_ += std::exchange(waiting_bytes_, 0);
  writing_.push_back(executor.Spawn([this, batches = std::exchange(waiting_, {})] {
    for (const Batch& batch : batches) writers_.Write(target_, batch);
  }));
}

void NewRows::JoinOldest() {
  const std::unique_ptr<Task> oldest = std::move(writing_.front());
  writing_.pop_front();
  oldest->Join();
}

std::shared_ptr<NewFiles> NewRows::Finish() {
  if (sort_ && count_ > 0) {
    sort_->Finish([&](const Batch& rows) { Queue(Unwrap(rows->RemoveColumn(rows->num_columns() - 1))); });
  }
  if (!waiting_.empty()) StartWriting();
  while (!writing_.empty()) JoinOldest();
  std::vector<DataFile> files = writers_.Close();
  for (DataFile& file : files) file.sort_order_id = sort_ ? ordering_.sort_order_id : std::nullopt;
  const auto written = std::make_shared<NewFiles>(target_->storage);
  written->Add(std::move(files));
  return written;
}

}  // namespace calve
