#include "data/orc/orc_writer.h"

#include <arrow/record_batch.h>

#include <orc/OrcFile.hh>

#include "data/arrow_io.h"
#include "data/arrow_status.h"
#include "data/fact_collector.h"
#include "data/orc/orc_library.h"
#include "data/orc/orc_schema.h"
#include "data/orc/to_vectors.h"

namespace calve {
namespace {

class OrcOutput final : public orc::OutputStream {
 public:
  explicit OrcOutput(ArrowOutput& output) : output_(&output) {}

  uint64_t getLength() const override { return output_->position(); }
  uint64_t getNaturalWriteSize() const override { return 256 << 10; }
  const std::string& getName() const override { return name_; }
  void write(const void* bytes, size_t length) override { Check(output_->Write(bytes, static_cast<int64_t>(length))); }
  void close() override {}

 private:
  ArrowOutput* output_;
  std::string name_ = "the file";  // Guard() adds the location.
};

orc::CompressionKind OrcCodecOf(const Properties& properties) {
  constexpr std::string_view kKey = "write.orc.compression-codec";
  const std::string name = ToLower(GetString(properties, kKey, "zlib"));
  if (name == "zlib") return orc::CompressionKind_ZLIB;
  if (name == "zstd") return orc::CompressionKind_ZSTD;
  if (name == "snappy") return orc::CompressionKind_SNAPPY;
  if (name == "lz4") return orc::CompressionKind_LZ4;
  if (name == "none" || name == "uncompressed") return orc::CompressionKind_NONE;
  Fail(ErrorKind::kInvalid, "{} is {}, but must be zlib, zstd, snappy, lz4 or none", kKey, Quote(name));
}

orc::WriterOptions OrcOptionsOf(const Properties& properties) {
  constexpr std::string_view kStrategyKey = "write.orc.compression-strategy";
  const std::string strategy = ToLower(GetString(properties, kStrategyKey, "speed"));
  if (strategy != "speed" && strategy != "compression") {
    Fail(ErrorKind::kInvalid, "{} is {}, but must be speed or compression", kStrategyKey, Quote(strategy));
  }
  const orc::CompressionKind codec = OrcCodecOf(properties);
  const bool fast = strategy == "speed" && codec != orc::CompressionKind_LZ4;  // Its fastest level compresses nothing.
  orc::WriterOptions options;
  options.setCompression(codec)
      .setCompressionStrategy(fast ? orc::CompressionStrategy_SPEED : orc::CompressionStrategy_COMPRESSION)
      .setStripeSize(GetPositive(properties, "write.orc.stripe-size-bytes", 64 << 20))
      .setOutputBufferCapacity(64 << 10)  // Of each stream, from the start.
      .setTimezoneName("GMT");
  return options;
}

// The library ends each stripe by itself and keeps its buffers until the file is closed, so groups mean nothing here.
class OrcWriter final : public FileWriter {
 public:
  OrcWriter(const Schema& schema, const orc::Type& type, orc::WriterOptions& options, std::unique_ptr<OutputFile> file)
      : schema_(&schema), type_(&type), output_(std::move(file)), stream_(output_), collector_(schema) {
    output_.Guard([&] { writer_ = orc::createWriter(type, &stream_, options.setMemoryPool(&memory_)); });
    empty_memory_ = memory_.held();
  }

  void Append(const Batch& rows) override {
    const int64_t stripe_start = output_.position();
    output_.Guard([&] {
      const auto vectors = type_->createRowBatch(rows->num_rows(), *orc::getDefaultPool());
      FillOrcVectors(*schema_, *rows, *vectors);
      writer_->add(*vectors);
    });
    collector_.Add(*rows);
    open_rows_ += rows->num_rows();
    if (output_.position() != stripe_start) NoteStripe(stripe_start);
  }

  void EndGroup() override {}

  void WriteGroup(std::span<const Batch> batches) override {
    for (const Batch& rows : batches) Append(rows);
  }

  int64_t size() const override { return output_.position() + group_size(); }

  int64_t group_size() const override {
    if (written_rows_ == 0) return memory_.held() - empty_memory_ + open_rows_;
    return static_cast<int64_t>(Int128{output_.position()} * open_rows_ / written_rows_);
  }

  int64_t memory() const override {
    constexpr int64_t kCodecBytesPerColumn = 256 << 10;  // Not from the pool.
    return memory_.held() + (static_cast<int64_t>(type_->getMaximumColumnId()) * kCodecBytesPerColumn);
  }

  WrittenFile Close() override {
    if (open_rows_ > 0) NoteStripe(output_.position());
    output_.Guard([&] { writer_->close(); });
    WrittenFile file{.size = output_.position(), .split_offsets = split_offsets_, .columns = collector_.facts()};
    output_.Finish();
    return file;
  }

 private:
  void NoteStripe(int64_t offset) {
    split_offsets_.push_back(offset);
    written_rows_ += std::exchange(open_rows_, 0);
  }

  const Schema* schema_;
  const orc::Type* type_;
  ArrowOutput output_;
  OrcOutput stream_;
  OrcMemory memory_;
  std::unique_ptr<orc::Writer> writer_;
  FactCollector collector_;
  std::vector<int64_t> split_offsets_;
  int64_t empty_memory_ = 0;
  int64_t written_rows_ = 0;
  int64_t open_rows_ = 0;
};

class OrcFactory final : public FileWriterFactory {
 public:
  OrcFactory(const Schema& schema, const Properties& properties)
      : schema_(schema), type_(ToOrcSchema(schema)), options_(OrcOptionsOf(properties)) {}

  FileFormat format() const override { return FileFormat::kOrc; }
  int64_t group_bytes() const override { return static_cast<int64_t>(options_.getStripeSize()); }

  std::unique_ptr<FileWriter> Open(std::unique_ptr<OutputFile> file) override {
    orc::WriterOptions options(std::as_const(options_));
    return std::make_unique<OrcWriter>(schema_, *type_, options, std::move(file));
  }

 private:
  Schema schema_;
  std::unique_ptr<orc::Type> type_;
  orc::WriterOptions options_;
};

}  // namespace

std::unique_ptr<FileWriterFactory> MakeOrcWriterFactory(const Schema& schema, const Properties& properties) {
  return std::make_unique<OrcFactory>(schema, properties);
}

}  // namespace calve
