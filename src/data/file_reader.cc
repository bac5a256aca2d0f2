#include "data/file_reader.h"

#include "base/error.h"
#include "data/avro/avro_reader.h"
#include "data/orc/orc_reader.h"
#include "data/parquet/parquet_reader.h"
#include "storage/encryption/gcm_stream.h"

namespace calve {
namespace {

// Tables exist whose manifests record wrong sizes, and other engines read them. A file that was cut still fails, by its
// own structure or by its count of rows.
std::unique_ptr<InputFile> OpenWhateverItsLength(Storage& storage, const DataFile& file) {
  if (file.format != FileFormat::kParquet && ParseFileKey(file.key_metadata)) {
    return OpenDecrypted(storage,
                         {.location = file.location, .length = file.file_size, .key_metadata = file.key_metadata});
  }
  try {
    return storage.Open({.location = file.location, .length = file.file_size, .key_metadata = file.key_metadata});
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kInvalid) throw;
    return storage.Open({.location = file.location, .key_metadata = file.key_metadata});
  }
}

}  // namespace

// NOLINTNEXTLINE(performance-unnecessary-value-param): a reader may keep the request.
std::unique_ptr<FileReader> OpenFileReader(Storage& storage, const DataFile& file, ReadRequest request) {
  auto bytes = OpenWhateverItsLength(storage, file);
  switch (file.format) {
    case FileFormat::kParquet:
      return OpenParquetReader(std::move(bytes), file, request);
    case FileFormat::kOrc:
      return OpenOrcReader(std::move(bytes), file.record_count, request);
    case FileFormat::kAvro:
      return OpenAvroReader(std::move(bytes), file.record_count, request);
    case FileFormat::kPuffin:
      break;
  }
  Fail(ErrorKind::kInvalid, "cannot read {}: a {} file holds no rows", file.location, ToString(file.format));
}

}  // namespace calve
