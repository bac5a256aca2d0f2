#pragma once

#include <map>
#include <memory>
#include <optional>

#include "data/arrow_schema.h"
#include "spec/data_file.h"
#include "spec/name_mapping.h"
#include "storage/storage.h"

namespace calve {

struct ReadRequest {
  // Columns are found by field id and widened to these types. One that the file lacks comes from `constants`, then from
  // its initial default, and is otherwise null. With no columns, batches still have their row counts.
  Schema projection;
  std::map<FieldId, Value> constants;

  // Gives ids to the columns of a file that has none.
  std::shared_ptr<const NameMapping> name_mapping;
};

struct FileBatch {
  Batch rows;
  int64_t first_position = 0;  // Of its first row in the file. The rest follow without gaps.
};

// Reads one file in order, in batches of bounded size. For one thread at a time. Every error names the file.
class FileReader {
 public:
  virtual ~FileReader() = default;
  virtual std::optional<FileBatch> Next() = 0;
};

std::unique_ptr<FileReader> OpenFileReader(Storage& storage, const DataFile& file, ReadRequest request);

}  // namespace calve
