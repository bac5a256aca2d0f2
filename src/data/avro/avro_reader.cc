#include "data/avro/avro_reader.h"

#include "avro/container.h"
#include "base/limits.h"
#include "data/arrow_io.h"
#include "data/arrow_status.h"
#include "data/avro/record_decoder.h"
#include "data/projection.h"

namespace calve {
namespace {

avro::ByteSource AvroBytesOf(const std::shared_ptr<ArrowInput>& input) {
  return [input](std::span<char> out) { return Unwrap(input->Read(std::ssize(out), out.data())); };
}

class AvroReader final : public FileReader {
 public:
  AvroReader(const std::shared_ptr<ArrowInput>& input, int64_t record_count, const ReadRequest& request)
      : input_(input),
        container_(AvroBytesOf(input)),
        columns_(DescribeAvroColumns(container_.schema())),
        projection_(FieldsOfAvroColumns(columns_), request),
        decoder_(columns_, projection_.leaves()),
        counts_(request.counts),
        record_count_(record_count),
        at_end_(request.split_begin > 0 || request.split_end <= 0) {}

  std::optional<FileBatch> Next() override {
    return input_->Guard([&]() -> std::optional<FileBatch> {
      const int64_t first = position_;
      const int64_t most_bytes = std::min(kBatchBytes, ProcessLimits().block_bytes / 2);
      while (position_ - first < kMostBatchRows && decoder_.bytes() < most_bytes && HasRecord()) {
        decoder_.Decode(block_);
        ++position_;
      }
      if (position_ == first) return std::nullopt;
      if (counts_ != nullptr) counts_->rows_read += position_ - first;
      return FileBatch{.rows = projection_.Apply(decoder_.Finish(), position_ - first), .first_position = first};
    });
  }

 private:
  static constexpr int64_t kMostBatchRows = 32'768;
  static constexpr int64_t kBatchBytes = 8 << 20;

  bool HasRecord() {
    while (!at_end_ && position_ == block_end_) {
      if (block_.remaining() != 0) Fail(ErrorKind::kInvalid, "a block has bytes after its last record");
      if (const auto block = container_.NextBlock()) {
        block_ = avro::Decoder(block->bytes);
        block_end_ += block->records;
      } else {
        CheckRecordCount(position_, record_count_);
        at_end_ = true;
      }
      if (block_end_ > record_count_) {
        Fail(ErrorKind::kInvalid, "it has more than the {} that the table records", Plural(record_count_, "row"));
      }
    }
    return !at_end_;
  }

  std::shared_ptr<ArrowInput> input_;
  avro::ContainerReader container_;
  std::vector<AvroColumn> columns_;
  Projection projection_;
  AvroRecordDecoder decoder_;
  ReadCounts* counts_;
  int64_t record_count_;
  bool at_end_;
  avro::Decoder block_{""};
  int64_t block_end_ = 0;
  int64_t position_ = 0;
};

}  // namespace

std::unique_ptr<FileReader> OpenAvroReader(std::unique_ptr<InputFile> file, int64_t record_count,
                                           const ReadRequest& request) {
  const auto input = std::make_shared<ArrowInput>(std::move(file));
  return input->Guard([&] { return std::make_unique<AvroReader>(input, record_count, request); });
}

StoredFile InspectAvro(std::unique_ptr<InputFile> file) {
  const auto input = std::make_shared<ArrowInput>(std::move(file));
  return input->Guard([&] {
    avro::ContainerReader container(AvroBytesOf(input));
    StoredFile stored{.fields = FieldsOfAvroColumns(DescribeAvroColumns(container.schema()))};
    while (const auto block = container.NextBlock()) stored.rows += block->records;
    return stored;
  });
}

}  // namespace calve
