#include "api/streams.h"

#include <arrow/c/bridge.h>
#include <arrow/c/helpers.h>
#include <arrow/record_batch.h>

#include <condition_variable>
#include <thread>

#include "data/arrow_status.h"
#include "data/foreign/exported.h"
#include "data/foreign/foreign_rows.h"
#include "maintenance/compaction/work_limits.h"

namespace calve::api {
namespace {

// Rows are pushed and a stream is pulled, so a thread stands between them. It starts at the first pull: consumers often
// open a stream for its schema alone.
class PulledRows final : public arrow::RecordBatchReader {
 public:
  explicit PulledRows(std::shared_ptr<const RowsState> rows)
      : rows_(std::move(rows)), schema_(ExportedSchema(rows_->schema)) {}

  std::shared_ptr<arrow::Schema> schema() const override { return schema_; }

  arrow::Status ReadNext(Batch* batch) override try {
    if (!pusher_.joinable()) pusher_ = std::jthread([this](const std::stop_token& stop) { Push(stop); });
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return next_ != nullptr || end_.has_value(); });
    *batch = std::exchange(next_, nullptr);
    changed_.notify_all();
    return *batch ? arrow::Status::OK() : *end_;
  } catch (const std::exception& error) {
    return arrow::Status::IOError(error.what());
  }

 private:
  void Push(const std::stop_token& stop) {
    const auto pace = [&] {
      if (stop.stop_requested()) throw WorkStopped();
    };
    const auto hand_over = [&](const Batch& batch) {
      pace();
      if (batch->num_rows() == 0) return;
      Batch exported = ExportedBatch(batch, schema_);
      std::unique_lock lock(mutex_);
      if (changed_.wait(lock, stop, [this] { return next_ == nullptr; })) next_ = std::move(exported);
      changed_.notify_all();
    };
    arrow::Status status;
    try {
      rows_->read(hand_over, pace);
    } catch (const std::exception& error) {
      status = arrow::Status::IOError(error.what());
    }
    const std::scoped_lock lock(mutex_);
    end_ = std::move(status);
    changed_.notify_all();
  }

  std::shared_ptr<const RowsState> rows_;
  std::shared_ptr<arrow::Schema> schema_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  Batch next_;
  std::optional<arrow::Status> end_;
  std::jthread pusher_;  // Last, so that it ends before what it uses.
};

void CheckInput(const arrow::Status& status) {
  if (!status.ok()) Fail(ErrorKind::kInvalid, "cannot read the data: {}", status.message());
}

}  // namespace

InputStream::InputStream(ArrowArrayStream* stream)
    : stream_(new ArrowArrayStream{}, [](ArrowArrayStream* own) {
        if (own->release != nullptr) own->release(own);
        delete own;
      }) {
  if (stream != nullptr && stream->release != nullptr) ArrowArrayStreamMove(stream, stream_.get());
}

arrow::RecordBatchReader& InputStream::Reader() {
  if (!reader_) {
    auto imported = arrow::ImportRecordBatchReader(stream_.get());
    CheckInput(imported.status());
    reader_ = *std::move(imported);
  }
  return *reader_;
}

const arrow::Schema& InputStream::schema() { return *Reader().schema(); }

void InputStream::Read(const Schema& as, Interrupts& interrupts, const RowsState::Consume& consume) {
  CheckColumnNames(schema(), as);
  while (true) {
    interrupts.Poll();
    Batch batch;
    CheckInput(Reader().ReadNext(&batch));
    if (!batch) return;
    FitRows(*batch, as, [&](const Batch& piece) {
      interrupts.Poll();
      consume(piece);
    });
  }
}

std::vector<Batch> InputStream::ReadAll(const Schema& as, Interrupts& interrupts) {
  std::vector<Batch> batches;
  Read(as, interrupts, [&](const Batch& batch) { batches.push_back(batch); });
  return batches;
}

void ExportRows(std::shared_ptr<const RowsState> rows, ArrowArrayStream* out) {
  Check(arrow::ExportRecordBatchReader(std::make_shared<PulledRows>(std::move(rows)), out));
}

}  // namespace calve::api
