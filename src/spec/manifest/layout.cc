#include "spec/manifest/layout.h"

#include <utility>

namespace calve::manifest_layout {
namespace {

class StructLayout {
 public:
  void Add(FieldId id, const char* name, Type type, bool required = false) {
    fields_.push_back({.id = id, .name = name, .type = std::move(type), .required = required});
  }
  void Add(FieldId id, const char* name, TypeId type, bool required = false) {
    Add(id, name, Primitive(type), required);
  }
  void Require(FieldId id, const char* name, TypeId type) { Add(id, name, type, true); }

  void AddMetric(FieldId id, const char* name, FieldId key_id, TypeId value) {
    Add(id, name, MapType(key_id, Primitive(TypeId::kInt), key_id + 1, Primitive(value), true));
  }
  void AddList(FieldId id, const char* name, Type element) {
    Add(id, name, ListType(id + 1, std::move(element), true));
  }

  std::vector<Field> Finish() { return std::move(fields_); }

 private:
  std::vector<Field> fields_;
};

bool HasFieldsOf(int version, int first_version) { return version == kAnyVersion || version >= first_version; }

std::vector<Field> DataFileFields(int version, std::vector<Field> partition_type) {
  using enum TypeId;
  StructLayout file;
  if (HasFieldsOf(version, 2)) file.Add(kContent, "content", kInt, version >= 2);
  file.Require(kFilePath, "file_path", kString);
  file.Require(kFileFormat, "file_format", kString);
  file.Add(kPartition, "partition", StructType(std::move(partition_type)), version != kAnyVersion);
  file.Require(kRecordCount, "record_count", kLong);
  file.Require(kFileSize, "file_size_in_bytes", kLong);
  if (version == 1) file.Require(kBlockSize, "block_size_in_bytes", kLong);
  file.AddMetric(kColumnSizes, "column_sizes", 117, kLong);
  file.AddMetric(kValueCounts, "value_counts", 119, kLong);
  file.AddMetric(kNullCounts, "null_value_counts", 121, kLong);
  file.AddMetric(kNanCounts, "nan_value_counts", 138, kLong);
  file.AddMetric(kLowerBounds, "lower_bounds", 126, kBinary);
  file.AddMetric(kUpperBounds, "upper_bounds", 129, kBinary);
  file.Add(kKeyMetadata, "key_metadata", kBinary);
  file.AddList(kSplitOffsets, "split_offsets", Primitive(kLong));
  if (HasFieldsOf(version, 2)) file.AddList(kEqualityIds, "equality_ids", Primitive(kInt));
  file.Add(kSortOrderId, "sort_order_id", kInt);
  if (HasFieldsOf(version, 2)) file.Add(kReferencedDataFile, "referenced_data_file", kString);
  if (HasFieldsOf(version, 3)) {
    file.Add(kFirstRowId, "first_row_id", kLong);
    file.Add(kContentOffset, "content_offset", kLong);
    file.Add(kContentSize, "content_size_in_bytes", kLong);
  }
  return file.Finish();
}

std::vector<Field> SummaryFields() {
  StructLayout summary;
  summary.Require(kContainsNull, "contains_null", TypeId::kBoolean);
  summary.Add(kContainsNan, "contains_nan", TypeId::kBoolean);
  summary.Add(kSummaryLower, "lower_bound", TypeId::kBinary);
  summary.Add(kSummaryUpper, "upper_bound", TypeId::kBinary);
  return summary.Finish();
}

}  // namespace

std::vector<Field> EntryFields(int format_version, std::vector<Field> partition_type) {
  StructLayout entry;
  entry.Require(kStatus, "status", TypeId::kInt);
  entry.Add(kSnapshotId, "snapshot_id", TypeId::kLong, format_version == 1);
  if (HasFieldsOf(format_version, 2)) {
    entry.Add(kSequenceNumber, "sequence_number", TypeId::kLong);
    entry.Add(kFileSequenceNumber, "file_sequence_number", TypeId::kLong);
  }
  entry.Add(kDataFile, "data_file", StructType(DataFileFields(format_version, std::move(partition_type))), true);
  return entry.Finish();
}

std::vector<Field> ListFields(int format_version) {
  using enum TypeId;
  const bool since_v2 = format_version >= 2;
  StructLayout list;
  list.Require(kManifestPath, "manifest_path", kString);
  list.Require(kManifestLength, "manifest_length", kLong);
  list.Require(kSpecId, "partition_spec_id", kInt);
  if (HasFieldsOf(format_version, 2)) {
    list.Add(kManifestContent, "content", kInt, since_v2);
    list.Add(kManifestSequenceNumber, "sequence_number", kLong, since_v2);
    list.Add(kMinSequenceNumber, "min_sequence_number", kLong, since_v2);
  }
  list.Add(kAddedSnapshotId, "added_snapshot_id", kLong, format_version != kAnyVersion);
  list.Add(kAddedFiles, "added_files_count", kInt, since_v2);
  list.Add(kExistingFiles, "existing_files_count", kInt, since_v2);
  list.Add(kDeletedFiles, "deleted_files_count", kInt, since_v2);
  list.Add(kAddedRows, "added_rows_count", kLong, since_v2);
  list.Add(kExistingRows, "existing_rows_count", kLong, since_v2);
  list.Add(kDeletedRows, "deleted_rows_count", kLong, since_v2);
  list.AddList(kPartitions, "partitions", StructType(SummaryFields()));
  list.Add(kManifestKeyMetadata, "key_metadata", kBinary);
  if (HasFieldsOf(format_version, 3)) list.Add(kManifestFirstRowId, "first_row_id", kLong);
  return list.Finish();
}

}  // namespace calve::manifest_layout
