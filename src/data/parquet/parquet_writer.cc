#include "data/parquet/parquet_writer.h"

#include <arrow/record_batch.h>
#include <parquet/file_writer.h>
#include <parquet/page_index.h>

#include <algorithm>

#include "base/version.h"
#include "data/arrow_io.h"
#include "data/arrow_status.h"
#include "data/parquet/column_chunk.h"
#include "data/parquet/file_encryptor.h"
#include "data/parquet/parquet_schema.h"

// The Parquet library writes page headers, the page index and the footer. Values are encoded here, which is faster,
// lets each chunk choose its encoding from its own values, and tells exactly how much memory is held.
namespace calve {
namespace {

// What the library keeps for the footer and the page index, and storage for an open file.
constexpr int64_t kFooterBytesPerChunk = 2048;
constexpr int64_t kIndexBytesPerPage = 256;
constexpr int64_t kOpenFileBytes = int64_t{128} << 10;

class ParquetFactory final : public FileWriterFactory {
 public:
  ParquetFactory(const Schema& schema, const ParquetSettings& settings, std::map<FieldId, BloomSettings> filtered)
      : paths(LeafPaths(*ToArrowSchema(schema))),
        blooms(std::move(filtered)),
        properties(parquet::WriterProperties::Builder()
                       .compression(settings.codec)
                       ->created_by(Format("calve version {}", Version()))
                       ->build()),
        workspace(settings) {
    columns.Init(ToParquetSchema(schema));
    Assert(columns.num_columns() == std::ssize(paths), "every Parquet column has a path");
  }

  FileFormat format() const override { return FileFormat::kParquet; }
  int64_t group_bytes() const override { return workspace.settings.group_bytes; }
  std::unique_ptr<FileWriter> Open(std::unique_ptr<OutputFile> file) override;
  std::unique_ptr<FileWriter> OpenEncrypted(std::unique_ptr<OutputFile> file, const FileKey& key) override;

  ColumnChunk NewChunk(int leaf) {
    ColumnChunk chunk(*columns.Column(leaf), paths[leaf], workspace);
    const auto bloom = blooms.find(columns.Column(leaf)->schema_node()->field_id());
    if (bloom != blooms.end()) chunk.StartBloomFilter(bloom->second);
    return chunk;
  }

  parquet::SchemaDescriptor columns;
  std::vector<LeafPath> paths;
  std::map<FieldId, BloomSettings> blooms;
  std::shared_ptr<parquet::WriterProperties> properties;
  ChunkWorkspace workspace;
};

class ParquetWriter final : public FileWriter {
 public:
  ParquetWriter(ParquetFactory& factory, std::unique_ptr<OutputFile> file, const FileKey* key)
      : factory_(&factory),
        output_(std::make_shared<ArrowOutput>(std::move(file))),
        index_(parquet::PageIndexBuilder::Make(&factory.columns)),
        totals_(factory.paths.size()) {
    output_->Guard([&] {
      if (key != nullptr) {
        encryptor_.emplace(*key, *factory.properties, *output_, factory.workspace.compressor);
      } else {
        Check(output_->Write(parquet::kParquetMagic, sizeof parquet::kParquetMagic));
      }
      footer_ = parquet::FileMetaDataBuilder::Make(&factory.columns,
                                                   encryptor_ ? encryptor_->properties() : factory.properties);
    });
  }

  void Append(const Batch& rows) override {
    output_->Guard([&] {
      while (open_.size() < totals_.size()) open_.push_back(factory_->NewChunk(static_cast<int>(open_.size())));
      open_rows_ += rows->num_rows();
      open_size_ = open_memory_ = 0;
      for (ColumnChunk& chunk : open_) {
        chunk.Append(*rows);
        open_size_ += chunk.size();
        open_memory_ += chunk.memory();
      }
    });
  }

  void EndGroup() override {
    if (open_rows_ == 0) return;
    WriteChunks(open_rows_, [&](int leaf) { return std::move(open_[leaf]); });
    open_ = std::vector<ColumnChunk>();
    open_rows_ = open_size_ = open_memory_ = 0;
  }

  void WriteGroup(std::span<const Batch> batches) override {
    EndGroup();
    int64_t rows = 0;
    for (const Batch& batch : batches) rows += batch->num_rows();
    WriteChunks(rows, [&](int leaf) {
      ColumnChunk chunk = factory_->NewChunk(leaf);
      for (const Batch& batch : batches) chunk.Append(*batch);
      return chunk;
    });
  }

  int64_t size() const override { return output_->position() + open_size_; }
  int64_t group_size() const override { return open_size_; }
  int64_t memory() const override { return kOpenFileBytes + footer_memory_ + open_memory_; }

  WrittenFile Close() override {
    EndGroup();
    output_->Guard([&] {
      if (encryptor_) {
        encryptor_->Finish(*footer_);
        return;
      }
      index_->Finish();
      const auto locations = index_->WriteTo(output_.get());
      footer_->SetIndexLocations(parquet::IndexKind::kColumnIndex, locations.column_index_locations);
      footer_->SetIndexLocations(parquet::IndexKind::kOffsetIndex, locations.offset_index_locations);
      footer_->SetIndexLocations(parquet::IndexKind::kBloomFilter, bloom_locations_);
      parquet::WriteFileMetaData(*footer_->Finish(), output_.get());
    });
    WrittenFile file{.size = output_->position(), .split_offsets = std::move(split_offsets_), .columns = Facts()};
    output_->Finish();
    return file;
  }

 private:
  struct ColumnTotals {
    int64_t size = 0;
    int64_t slots = 0;
    int64_t nulls = 0;
    ValueRange range;
  };

  template <typename ChunkOf>
  void WriteChunks(int64_t rows, const ChunkOf& chunk_of) {
    output_->Guard([&] {
      split_offsets_.push_back(output_->position());
      parquet::RowGroupMetaDataBuilder* group = footer_->AppendRowGroup();
      index_->AppendRowGroup();
      int64_t uncompressed_bytes = 0;
      std::map<int, std::unique_ptr<BloomBuilder>> blooms;
      for (int leaf = 0; leaf < std::ssize(totals_); ++leaf) {
        ColumnChunk chunk = chunk_of(leaf);
        uncompressed_bytes += WriteChunk(leaf, chunk, *group->NextColumnChunk());
        if (auto bloom = chunk.TakeBloomFilter()) blooms.emplace(leaf, std::move(bloom));
      }
      for (const auto& [leaf, bloom] : blooms) WriteBloomFilter(leaf, *bloom);
      group->set_num_rows(rows);
      group->Finish(uncompressed_bytes, static_cast<int16_t>(encryptor_ ? last_group() : -1));
    });
  }

  // Straight after its row group, so that its memory is free again.
  void WriteBloomFilter(int leaf, BloomBuilder& bloom) {
    const int64_t start = output_->position();
    bloom.WriteTo(*output_);
    bloom_locations_.emplace_back(
        parquet::ColumnChunkId{.row_group_index = last_group(), .column_index = leaf},
        parquet::IndexLocation{.offset = start, .length = static_cast<int32_t>(output_->position() - start)});
  }

  int last_group() const { return static_cast<int>(split_offsets_.size() - 1); }

  std::unique_ptr<parquet::PageWriter> OpenPages(int leaf, parquet::ColumnChunkMetaDataBuilder& metadata) {
    if (encryptor_) return encryptor_->OpenChunk(last_group(), leaf, metadata);
    const ParquetSettings& settings = factory_->workspace.settings;
    const bool ordered = metadata.descr()->sort_order() != parquet::SortOrder::UNKNOWN;
    return parquet::PageWriter::Open(
        output_, settings.codec, &metadata, -1, -1, arrow::default_memory_pool(), /*buffered_row_group=*/false, nullptr,
        nullptr, /*page_write_checksum_enabled=*/true, ordered ? index_->GetColumnIndexBuilder(leaf) : nullptr,
        index_->GetOffsetIndexBuilder(leaf), parquet::CodecOptions(settings.level));
  }

  int64_t WriteChunk(int leaf, ColumnChunk& chunk, parquet::ColumnChunkMetaDataBuilder& metadata) {
    const int64_t uncompressed_bytes = chunk.WriteTo(*OpenPages(leaf, metadata), metadata);
    ColumnTotals& totals = totals_[leaf];
    totals.size += metadata.total_compressed_size();
    totals.slots += chunk.slots();
    totals.nulls += chunk.nulls();
    totals.range.Include(chunk.range());
    footer_memory_ += kFooterBytesPerChunk + (chunk.page_count() * kIndexBytesPerPage);
    return uncompressed_bytes;
  }

  std::vector<ColumnFacts> Facts() const {
    std::vector<ColumnFacts> facts;
    for (int leaf = 0; const ColumnTotals& totals : totals_) {
      const parquet::ColumnDescriptor& column = *factory_->columns.Column(leaf++);
      if (column.max_repetition_level() > 0) continue;
      facts.push_back({.field_id = column.schema_node()->field_id(),
                       .size = totals.size,
                       .values = totals.slots,
                       .nulls = totals.nulls,
                       .lower = totals.range.least,
                       .upper = totals.range.greatest});
    }
    return facts;
  }

  ParquetFactory* factory_;
  std::shared_ptr<ArrowOutput> output_;
  std::optional<ParquetEncryptor> encryptor_;
  std::unique_ptr<parquet::FileMetaDataBuilder> footer_;
  std::unique_ptr<parquet::PageIndexBuilder> index_;
  std::vector<ColumnTotals> totals_;
  std::vector<int64_t> split_offsets_;
  parquet::IndexLocations bloom_locations_;
  int64_t footer_memory_ = 0;

  std::vector<ColumnChunk> open_;
  int64_t open_rows_ = 0;
  int64_t open_size_ = 0;
  int64_t open_memory_ = 0;
};

std::unique_ptr<FileWriter> ParquetFactory::Open(std::unique_ptr<OutputFile> file) {
  return std::make_unique<ParquetWriter>(*this, std::move(file), nullptr);
}

std::unique_ptr<FileWriter> ParquetFactory::OpenEncrypted(std::unique_ptr<OutputFile> file, const FileKey& key) {
  blooms.clear();  // A plain filter would tell which values the file holds.
  return std::make_unique<ParquetWriter>(*this, std::move(file), &key);
}

}  // namespace

std::unique_ptr<FileWriterFactory> MakeParquetWriterFactory(const Schema& schema, const Properties& properties) {
  return std::make_unique<ParquetFactory>(schema, ReadParquetSettings(properties),
                                          ReadBloomSettings(schema, properties));
}

}  // namespace calve
