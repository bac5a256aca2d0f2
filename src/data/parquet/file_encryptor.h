#pragma once

#include <parquet/column_writer.h>
#include <parquet/metadata.h>
#include <parquet/page_index.h>
#include <parquet/properties.h>

#include <memory>
#include <string>
#include <vector>

#include "data/parquet/page_compressor.h"
#include "storage/encryption/file_key.h"

namespace calve {

// Writes the parts of one file under Parquet's modular encryption, as Iceberg uses it: AES_GCM_V1 with one key for the
// footer and every column, and an AAD prefix that is not stored. The library encrypts only the values that it has
// encoded itself, so this stands in for its page writer.
class ParquetEncryptor {
 public:
  // `plain` has the file's other settings. The output and the compressor must outlive this object.
  ParquetEncryptor(const FileKey& key, const parquet::WriterProperties& plain, arrow::io::OutputStream& output,
                   PageCompressor& compressor);
  ~ParquetEncryptor();

  // For the builder of the footer.
  const std::shared_ptr<parquet::WriterProperties>& properties() const { return properties_; }

  std::unique_ptr<parquet::PageWriter> OpenChunk(int group, int leaf, parquet::ColumnChunkMetaDataBuilder& metadata);

  // Writes the page index and the footer.
  void Finish(parquet::FileMetaDataBuilder& footer);

 private:
  class Pages;
  struct ChunkIndex;

  // A part of the file, encrypted and bound to its kind and place, behind its length.
  std::string Module(std::string_view plain, char kind, std::initializer_list<int> ordinals) const;
  void Put(std::string_view bytes);
  int64_t position() const;

  std::string key_;
  std::shared_ptr<parquet::WriterProperties> properties_;
  arrow::io::OutputStream* output_;
  PageCompressor* compressor_;
  std::vector<ChunkIndex> indexes_;
};

}  // namespace calve
