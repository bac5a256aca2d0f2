#include "data/parquet/parquet_settings.h"

#include <arrow/util/compression.h>
#include <parquet/bloom_filter.h>

#include <algorithm>
#include <bit>

#include "data/arrow_status.h"
#include "data/file_writer.h"
#include "spec/value_codec.h"

namespace calve {
namespace {

arrow::Compression::type CodecOf(const Properties& properties) {
  constexpr std::string_view kKey = "write.parquet.compression-codec";
  const std::string name = ToLower(GetString(properties, kKey, "zstd"));
  if (name == "zstd") return arrow::Compression::ZSTD;
  if (name == "snappy") return arrow::Compression::SNAPPY;
  if (name == "gzip") return arrow::Compression::GZIP;
  if (name == "brotli") return arrow::Compression::BROTLI;
  if (name == "lz4" || name == "lz4_raw") return arrow::Compression::LZ4;  // Written as LZ4_RAW.
  if (name == "uncompressed" || name == "none") return arrow::Compression::UNCOMPRESSED;
  Fail(ErrorKind::kInvalid, "{} is {}, but must be zstd, snappy, gzip, brotli, lz4 or uncompressed", kKey, Quote(name));
}

int LevelOf(const Properties& properties, arrow::Compression::type codec) {
  using arrow::util::Codec;
  constexpr std::string_view kKey = "write.parquet.compression-level";
  const int usual = codec == arrow::Compression::ZSTD ? 1 : Codec::UseDefaultCompressionLevel();
  if (!properties.contains(kKey) || !Codec::SupportsCompressionLevel(codec)) return usual;
  const int64_t level = GetInteger(properties, kKey, usual);
  const int least = Unwrap(Codec::MinimumCompressionLevel(codec));
  const int most = Unwrap(Codec::MaximumCompressionLevel(codec));
  if (level < least || level > most) {
    Fail(ErrorKind::kInvalid, "{} is {}, but must be from {} to {} for this codec", kKey, level, least, most);
  }
  return static_cast<int>(level);
}

double FppOf(const Properties& properties, std::string_view column) {
  const std::string key = Format("write.parquet.bloom-filter-fpp.column.{}", column);
  const std::string text = GetString(properties, key, "0.01");
  const double fpp = std::get<double>(FromText(Primitive(TypeId::kDouble), Trim(text)).value_or(0.0));
  if (fpp > 0 && fpp < 1) return fpp;
  Fail(ErrorKind::kInvalid, "{} is {}, but must be above 0 and below 1", key, Quote(text));
}

}  // namespace

ParquetSettings ReadParquetSettings(const Properties& properties) {
  constexpr int64_t kMostPageBytes = int64_t{1} << 30;
  const arrow::Compression::type codec = CodecOf(properties);
  return {.codec = codec,
          .level = LevelOf(properties, codec),
          .group_bytes = GetPositive(properties, "write.parquet.row-group-size-bytes", 128 << 20),
          .page_bytes = GetPositive(properties, "write.parquet.page-size-bytes", 1 << 20, kMostPageBytes),
          .page_rows = GetPositive(properties, "write.parquet.page-row-limit", 20'000),
          .dictionary_bytes = GetPositive(properties, "write.parquet.dict-size-bytes", 2 << 20, kMostPageBytes)};
}

std::map<FieldId, BloomSettings> ReadBloomSettings(const Schema& schema, const Properties& properties) {
  using Bloom = parquet::BlockSplitBloomFilter;
  constexpr std::string_view kPrefix = "write.parquet.bloom-filter-enabled.column.";
  std::map<FieldId, BloomSettings> settings;
  for (const auto& [key, value] : properties) {
    if (!key.starts_with(kPrefix) || !GetBoolean(properties, key, false)) continue;
    const std::string_view column = std::string_view(key).substr(kPrefix.size());
    const auto bytes = std::clamp<int64_t>(GetPositive(properties, "write.parquet.bloom-filter-max-bytes", 1 << 20),
                                           Bloom::kMinimumBloomFilterBytes, Bloom::kMaximumBloomFilterBytes);
    const BloomSettings wanted = {.fpp = FppOf(properties, column),
                                  .most_bytes = std::bit_floor(static_cast<uint32_t>(bytes))};
    const Field* field = schema.FindField(column);
    // Parquet defines none for booleans.
    if (field != nullptr && field->type.id != TypeId::kBoolean) settings[field->id] = wanted;
  }
  return settings;
}

}  // namespace calve
