#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "spec/partition.h"

namespace calve {

enum class FileContent : uint8_t { kData = 0, kPositionDeletes = 1, kEqualityDeletes = 2 };
enum class FileFormat : uint8_t { kParquet, kOrc, kAvro, kPuffin };

std::string_view ToString(FileFormat format);  // Lower case, which is also the file extension.
std::optional<FileFormat> ParseFileFormat(std::string_view text);

// What is absent is unknown, not zero. Bounds are in the form of ToBytes().
struct ColumnMetrics {
  FieldId field_id = 0;
  std::optional<int64_t> size;
  std::optional<int64_t> values;  // Nulls and NaNs included.
  std::optional<int64_t> nulls;
  std::optional<int64_t> nans;
  std::optional<std::string> lower;
  std::optional<std::string> upper;

  bool operator==(const ColumnMetrics&) const = default;
};

// A data file, a delete file or a deletion vector.
struct DataFile {
  FileContent content = FileContent::kData;
  std::string location;
  FileFormat format = FileFormat::kParquet;
  int32_t spec_id = 0;
  Partition partition;
  int64_t record_count = 0;
  int64_t file_size = 0;
  std::vector<ColumnMetrics> metrics;  // Sorted by field id.
  std::string key_metadata;
  std::vector<int64_t> split_offsets;
  std::vector<FieldId> equality_ids;
  std::optional<int32_t> sort_order_id;
  std::optional<int64_t> first_row_id;
  std::string referenced_data_file;
  std::optional<int64_t> content_offset;
  std::optional<int64_t> content_size;

  const ColumnMetrics* FindMetrics(FieldId id) const;
  bool is_deletion_vector() const { return format == FileFormat::kPuffin; }
};

}  // namespace calve
