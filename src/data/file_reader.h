#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <optional>

#include "data/arrow_schema.h"
#include "spec/data_file.h"
#include "spec/expression.h"
#include "spec/name_mapping.h"
#include "spec/position_set.h"
#include "storage/storage.h"

namespace calve {

// How many parts of files were read and skipped. Readers on any thread add to it.
struct ReadCounts {
  std::atomic<int64_t> groups = 0;  // Row groups and stripes.
  std::atomic<int64_t> groups_skipped_by_statistics = 0;
  std::atomic<int64_t> groups_skipped_by_bloom_filter = 0;
  std::atomic<int64_t> rows_skipped_by_page_index = 0;
  std::atomic<int64_t> rows_read = 0;
};

struct ReadRequest {
  // Columns are found by field id and widened to these types. One that the file lacks comes from `constants`, then from
  // its initial default, and is otherwise null. With no columns, batches still have their row counts.
  Schema projection;
  std::map<FieldId, Value> constants;

  // Gives ids to the columns of a file that has none.
  std::shared_ptr<const NameMapping> name_mapping;

  // Finds columns through `name_mapping` even if the file has ids, which then belong to another table.
  bool ignore_file_ids = false;

  // Parts of the file in which no row can match may be left out. Rows that do not match may still come.
  Expression filter;
  ReadCounts* counts = nullptr;

  // Only the row groups or stripes that start in this range of bytes. A file with no such parts starts at byte 0.
  int64_t split_begin = 0;
  int64_t split_end = INT64_MAX;

  // If given, parts of the file that hold none of these rows may be left out.
  std::shared_ptr<const PositionSet> positions;

  // Lets a top-level column keep the form that the file has it in, batch by batch: a decimal as decimal32 or decimal64,
  // and text or bytes as 32-bit indexes into a dictionary. The batch's schema then says so.
  bool compact = false;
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
