#include "data/file_writer.h"

#include "base/error.h"
#include "data/parquet/parquet_writer.h"

namespace calve {

std::unique_ptr<FileWriterFactory> MakeFileWriterFactory(const Schema& schema, const Properties& properties) {
  const std::string format = GetString(properties, "write.format.default", "parquet");
  if (ParseFileFormat(format) != FileFormat::kParquet) {
    Fail(ErrorKind::kInvalid, "write.format.default is {}, but Calve writes only parquet", Quote(format));
  }
  return MakeParquetWriterFactory(schema, properties);
}

int64_t GetPositive(const Properties& properties, std::string_view key, int64_t fallback, int64_t most) {
  const int64_t value = GetInteger(properties, key, fallback);
  if (value < 1) Fail(ErrorKind::kInvalid, "{} is {}, but must be at least 1", key, value);
  if (value > most) Fail(ErrorKind::kInvalid, "{} is {}, but must be at most {}", key, value, most);
  return value;
}

}  // namespace calve
