#include "data/output/binary_writers.h"

#include <arrow/io/interfaces.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>
#include <parquet/arrow/writer.h>

#include "data/arrow_status.h"
#include "data/foreign/exported.h"

namespace calve {
namespace {

// Holds what Arrow writes until Drain(), so that the sink never throws through Arrow, and a writer destroyed by an
// error cannot add a footer that makes half the rows look like all of them.
class HeldStream final : public arrow::io::OutputStream {
 public:
  explicit HeldStream(ByteSink sink) : sink_(std::move(sink)) {}

  using arrow::io::OutputStream::Write;
  arrow::Status Write(const void* data, int64_t length) override {
    held_.append(static_cast<const char*>(data), length);
    position_ += length;
    return arrow::Status::OK();
  }
  arrow::Result<int64_t> Tell() const override { return position_; }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

  void Drain() {
    sink_(held_);
    held_.clear();
  }

 private:
  ByteSink sink_;
  std::string held_;
  int64_t position_ = 0;
};

class ParquetRowWriter final : public RowWriter {
 public:
  ParquetRowWriter(const Schema& schema, ByteSink sink)
      : schema_(ExportedSchema(schema)), stream_(std::make_shared<HeldStream>(std::move(sink))) {
    parquet::WriterProperties::Builder properties;
    properties.compression(arrow::Compression::ZSTD)->enable_store_decimal_as_integer();
    writer_ =
        Unwrap(parquet::arrow::FileWriter::Open(*schema_, arrow::default_memory_pool(), stream_, properties.build()));
  }

  void Write(const Batch& batch) override {
    if (group_bytes_ >= kRowGroupBytes) {
      Check(writer_->NewBufferedRowGroup());
      group_bytes_ = 0;
    }
    Check(writer_->WriteRecordBatch(*ExportedBatch(batch, schema_)));
    group_bytes_ += arrow::util::TotalBufferSize(*batch);
    stream_->Drain();
  }

  void Finish() override {
    Check(writer_->Close());
    stream_->Drain();
  }

 private:
  static constexpr int64_t kRowGroupBytes = int64_t{128} << 20;

  std::shared_ptr<arrow::Schema> schema_;
  std::shared_ptr<HeldStream> stream_;
  std::unique_ptr<parquet::arrow::FileWriter> writer_;
  int64_t group_bytes_ = 0;
};

class ArrowRowWriter final : public RowWriter {
 public:
  ArrowRowWriter(const Schema& schema, ByteSink sink)
      : schema_(ExportedSchema(schema)), stream_(std::make_shared<HeldStream>(std::move(sink))) {
    auto options = arrow::ipc::IpcWriteOptions::Defaults();
    options.max_recursion_depth = std::numeric_limits<int>::max();  // The schema's own nesting is bounded.
    writer_ = Unwrap(arrow::ipc::MakeStreamWriter(stream_, schema_, options));
  }

  void Write(const Batch& batch) override {
    Check(writer_->WriteRecordBatch(*ExportedBatch(batch, schema_)));
    stream_->Drain();
  }

  void Finish() override {
    Check(writer_->Close());
    stream_->Drain();
  }

 private:
  std::shared_ptr<arrow::Schema> schema_;
  std::shared_ptr<HeldStream> stream_;
  std::shared_ptr<arrow::ipc::RecordBatchWriter> writer_;
};

}  // namespace

std::unique_ptr<RowWriter> MakeParquetRowWriter(const Schema& schema, ByteSink sink) {
  return std::make_unique<ParquetRowWriter>(schema, std::move(sink));
}

std::unique_ptr<RowWriter> MakeArrowRowWriter(const Schema& schema, ByteSink sink) {
  return std::make_unique<ArrowRowWriter>(schema, std::move(sink));
}

}  // namespace calve
