#include "data/file_reader.h"

#include "base/error.h"
#include "data/parquet/parquet_reader.h"

namespace calve {

// NOLINTNEXTLINE(performance-unnecessary-value-param): a reader may keep the request.
std::unique_ptr<FileReader> OpenFileReader(Storage& storage, const DataFile& file, ReadRequest request) {
  if (file.format != FileFormat::kParquet) {
    Fail(ErrorKind::kInvalid, "cannot read {}: Calve reads only Parquet data files, not {}", file.location,
         ToString(file.format));
  }
  return OpenParquetReader(
      storage.Open({.location = file.location, .length = file.file_size, .key_metadata = file.key_metadata}), file,
      request);
}

}  // namespace calve
