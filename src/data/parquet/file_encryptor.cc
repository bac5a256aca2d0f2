#include "data/parquet/file_encryptor.h"

#include <arrow/io/memory.h>
#include <parquet/column_page.h>
#include <parquet/encryption/encryption.h>
#include <parquet/file_writer.h>

#include <map>

#include "avro/encoder.h"
#include "base/error.h"
#include "data/arrow_status.h"
#include "storage/encryption/cipher.h"

namespace calve {
namespace {

// The kinds of module, as Parquet numbers them.
constexpr char kFooterModule = 0;
constexpr char kDataPageModule = 2;
constexpr char kDictionaryPageModule = 3;
constexpr char kDataHeaderModule = 4;
constexpr char kDictionaryHeaderModule = 5;
constexpr char kColumnIndexModule = 6;
constexpr char kOffsetIndexModule = 7;

constexpr std::string_view kEncryptedMagic = "PARE";

std::string FourBytes(size_t length) {
  if (length > INT32_MAX) Fail(ErrorKind::kInvalid, "a column has over 2 GiB in a few rows, too much for a page");
  const auto number = static_cast<uint32_t>(length);
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

// A PageHeader in Thrift's compact protocol, whose integers are Avro's. It has no checksum, which the tag outdoes.
// `details` are the leading fields of the struct that is its field number `details_id`.
std::string EncodePageHeader(int type, int64_t uncompressed, int64_t stored, int details_id,
                             std::initializer_list<int64_t> details) {
  constexpr char kNextFieldIsInt = 0x15;
  constexpr int kStructType = 0x0C;
  avro::Encoder out;
  const auto put_ints = [&](std::initializer_list<int64_t> numbers) {
    for (const int64_t number : numbers) {
      out.bytes() += kNextFieldIsInt;
      out.Long(number);
    }
  };
  put_ints({type, uncompressed, stored});
  out.bytes() += static_cast<char>(((details_id - 3) << 4) | kStructType);
  put_ints(details);
  return out.bytes().append(2, '\0');
}

template <typename Part>
std::string SerializedPart(const Part& part) {
  const auto stream = Unwrap(arrow::io::BufferOutputStream::Create());
  part.WriteTo(stream.get());
  return Unwrap(stream->Finish())->ToString();
}

}  // namespace

struct ParquetEncryptor::ChunkIndex {
  parquet::ColumnChunkId chunk;
  std::string bounds;  // Empty if the column has none.
  std::string offsets;
};

class ParquetEncryptor::Pages final : public parquet::PageWriter {
 public:
  Pages(ParquetEncryptor& file, int group, int leaf, parquet::ColumnChunkMetaDataBuilder& metadata)
      : file_(&file), group_(group), leaf_(leaf), metadata_(&metadata), start_(file.position()) {
    if (metadata.descr()->sort_order() != parquet::SortOrder::UNKNOWN) {
      bounds_ = parquet::ColumnIndexBuilder::Make(metadata.descr());
    }
  }

  int64_t WriteDictionaryPage(const parquet::DictionaryPage& page) override {
    CompressionHistory history;
    const auto compressed = file_->compressor_->Compress(std::string_view(*page.buffer()), history);
    const std::string body = file_->Module(std::string_view(*compressed), kDictionaryPageModule, {group_, leaf_});
    const std::string header = EncodePageHeader(parquet::PageType::DICTIONARY_PAGE, page.size(), std::ssize(body), 7,
                                                {page.num_values(), page.encoding()});
    ++dictionary_encodings_[page.encoding()];
    return PutPage(file_->Module(header, kDictionaryHeaderModule, {group_, leaf_}), body, page.size());
  }

  int64_t WriteDataPage(const parquet::DataPage& page) override {
    const int64_t offset = file_->position();
    if (pages_ == 0) data_start_ = offset;
    const std::string body = file_->Module(std::string_view(*page.buffer()), kDataPageModule, {group_, leaf_, pages_});
    const std::string header =
        EncodePageHeader(parquet::PageType::DATA_PAGE, page.uncompressed_size(), std::ssize(body), 5,
                         {page.num_values(), page.encoding(), parquet::Encoding::RLE, parquet::Encoding::RLE});
    const int64_t bytes =
        PutPage(file_->Module(header, kDataHeaderModule, {group_, leaf_, pages_}), body, page.uncompressed_size());
    if (bounds_) bounds_->AddPage(page.statistics(), page.size_statistics());
    offsets_->AddPage(offset, static_cast<int32_t>(file_->position() - offset), page.first_row_index().value_or(0),
                      page.size_statistics().unencoded_byte_array_data_bytes);
    ++pages_;
    ++data_encodings_[page.encoding()];
    values_ += page.num_values();
    return bytes;
  }

  void Close(bool has_dictionary, bool fallback) override {
    metadata_->Finish(values_, has_dictionary ? start_ : 0, -1, data_start_, total_compressed_bytes_written(),
                      uncompressed_bytes_, has_dictionary, fallback, dictionary_encodings_, data_encodings_);
    if (bounds_) bounds_->Finish();
    offsets_->Finish(0);
    file_->indexes_.push_back({.chunk = {.row_group_index = group_, .column_index = leaf_},
                               .bounds = bounds_ ? SerializedPart(*bounds_) : "",
                               .offsets = SerializedPart(*offsets_)});
  }

  int64_t total_compressed_bytes_written() const override { return file_->position() - start_; }
  bool has_compressor() override { return false; }
  void Compress(const arrow::Buffer& /*page*/, arrow::ResizableBuffer* /*out*/) override {
    Assert(false, "data pages come compressed");
  }

 private:
  int64_t PutPage(std::string_view header, std::string_view body, int64_t uncompressed) {
    file_->Put(header);
    file_->Put(body);
    uncompressed_bytes_ += std::ssize(header) + uncompressed;
    return std::ssize(header) + uncompressed;
  }

  ParquetEncryptor* file_;
  int group_;
  int leaf_;
  parquet::ColumnChunkMetaDataBuilder* metadata_;
  int64_t start_;
  int64_t data_start_ = 0;
  int pages_ = 0;
  int64_t values_ = 0;
  int64_t uncompressed_bytes_ = 0;
  std::map<parquet::Encoding::type, int32_t> dictionary_encodings_;
  std::map<parquet::Encoding::type, int32_t> data_encodings_;
  std::unique_ptr<parquet::ColumnIndexBuilder> bounds_;
  std::unique_ptr<parquet::OffsetIndexBuilder> offsets_ = parquet::OffsetIndexBuilder::Make();
};

ParquetEncryptor::ParquetEncryptor(const FileKey& key, const parquet::WriterProperties& plain,
                                   arrow::io::OutputStream& output, PageCompressor& compressor)
    : key_(key.key), output_(&output), compressor_(&compressor) {
  parquet::FileEncryptionProperties::Builder encryption{arrow::util::SecureString(std::string(key.key))};
  encryption.aad_prefix(key.aad_prefix)->disable_aad_prefix_storage();
  properties_ = parquet::WriterProperties::Builder(plain).encryption(encryption.build())->build();
  Put(kEncryptedMagic);
}

ParquetEncryptor::~ParquetEncryptor() = default;

std::unique_ptr<parquet::PageWriter> ParquetEncryptor::OpenChunk(int group, int leaf,
                                                                 parquet::ColumnChunkMetaDataBuilder& metadata) {
  return std::make_unique<Pages>(*this, group, leaf, metadata);
}

void ParquetEncryptor::Finish(parquet::FileMetaDataBuilder& footer) {
  const auto put_index = [&](parquet::IndexKind index_kind, char kind, std::string ChunkIndex::* part) {
    parquet::IndexLocations locations;
    for (const ChunkIndex& index : indexes_) {
      if ((index.*part).empty()) continue;
      const std::string module = Module(index.*part, kind, {index.chunk.row_group_index, index.chunk.column_index});
      locations.emplace_back(
          index.chunk, parquet::IndexLocation{.offset = position(), .length = static_cast<int32_t>(module.size())});
      Put(module);
    }
    footer.SetIndexLocations(index_kind, locations);
  };
  put_index(parquet::IndexKind::kColumnIndex, kColumnIndexModule, &ChunkIndex::bounds);
  put_index(parquet::IndexKind::kOffsetIndex, kOffsetIndexModule, &ChunkIndex::offsets);
  const int64_t start = position();
  const std::string metadata = SerializedPart(*footer.Finish());
  parquet::WriteFileCryptoMetaData(*footer.GetCryptoMetaData(), output_);
  Put(Module(metadata, kFooterModule, {}));
  Put(FourBytes(position() - start));
  Put(kEncryptedMagic);
}

std::string ParquetEncryptor::Module(std::string_view plain, char kind, std::initializer_list<int> ordinals) const {
  std::string aad = properties_->file_encryption_properties()->file_aad() + kind;
  for (const int ordinal : ordinals) {
    if (ordinal > INT16_MAX) {
      Fail(ErrorKind::kInvalid,
           "an encrypted file can have at most 32,768 columns, row groups, or pages in a column of one. Raise the "
           "write.parquet.* sizes");
    }
    aad += FourBytes(ordinal).substr(0, 2);
  }
  return FourBytes(plain.size() + kGcmOverheadBytes) + EncryptGcm(key_, plain, aad);
}

void ParquetEncryptor::Put(std::string_view bytes) { Check(output_->Write(bytes.data(), std::ssize(bytes))); }

int64_t ParquetEncryptor::position() const { return Unwrap(output_->Tell()); }

}  // namespace calve
