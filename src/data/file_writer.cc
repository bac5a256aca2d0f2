#include "data/file_writer.h"

#include "base/error.h"
#include "data/avro/avro_writer.h"
#include "data/orc/orc_writer.h"
#include "data/parquet/parquet_writer.h"
#include "spec/encryption.h"
#include "storage/encryption/gcm_stream.h"

namespace calve {

std::unique_ptr<FileWriter> FileWriterFactory::OpenEncrypted(std::unique_ptr<OutputFile> file, const FileKey& key) {
  return Open(EncryptingOutput(std::move(file), key));
}

std::unique_ptr<FileWriterFactory> MakeFileWriterFactory(const Schema& schema, const Properties& properties) {
  const std::string format = GetString(properties, "write.format.default", "parquet");
  const std::optional<FileFormat> parsed = ParseFileFormat(format);
  if (parsed == FileFormat::kParquet) return MakeParquetWriterFactory(schema, properties);
  if (parsed == FileFormat::kOrc && !MasterKeyOf(properties).empty()) {
    Fail(ErrorKind::kInvalid, "ORC files cannot be encrypted. Set write.format.default to parquet or avro");
  }
  if (parsed == FileFormat::kOrc) return MakeOrcWriterFactory(schema, properties);
  if (parsed == FileFormat::kAvro) return MakeAvroWriterFactory(schema, properties);
  Fail(ErrorKind::kInvalid, "write.format.default is {}, but must be parquet, orc or avro", Quote(format));
}

int64_t GetPositive(const Properties& properties, std::string_view key, int64_t fallback, int64_t most) {
  const int64_t value = GetInteger(properties, key, fallback);
  if (value < 1) Fail(ErrorKind::kInvalid, "{} is {}, but must be at least 1", key, value);
  if (value > most) Fail(ErrorKind::kInvalid, "{} is {}, but must be at most {}", key, value, most);
  return value;
}

}  // namespace calve
