#include "spec/manifest/entry_rules.h"

#include "base/error.h"

namespace calve {
namespace {

[[noreturn]] void RefuseEntry(const DataFile& file, std::string_view cause) {
  Fail(ErrorKind::kInvalid, "the entry for {} {}", Quote(file.location), cause);
}

}  // namespace

void ValidateManifestedFile(const DataFile& file, ManifestContent content) {
  if (file.location.empty()) RefuseEntry(file, "has no location");
  if ((file.content == FileContent::kData) != (content == ManifestContent::kData)) {
    RefuseEntry(file, "mixes data files and delete files in one manifest");
  }
  if (file.content == FileContent::kEqualityDeletes && file.equality_ids.empty()) {
    RefuseEntry(file, "holds equality deletes but names no columns");
  }
  if (file.is_deletion_vector() && (file.content != FileContent::kPositionDeletes ||
                                    file.referenced_data_file.empty() || !file.content_offset || !file.content_size)) {
    RefuseEntry(file, "names a Puffin file but not a deletion vector's data file, offset and size");
  }
}

void ValidateEntryToWrite(const ManifestEntry& entry, int format_version) {
  const DataFile& file = entry.file;
  const bool added = entry.status == EntryStatus::kAdded;
  if (file.record_count < 0 || file.file_size < 0) RefuseEntry(file, "has a negative size");
  if (format_version < 2 && file.content != FileContent::kData) {
    RefuseEntry(file, "is a delete file, which needs format version 2");
  }
  if (format_version < 3 && file.is_deletion_vector()) {
    RefuseEntry(file, "is a deletion vector, which needs format version 3");
  }
  if (format_version >= 3 && added && file.content == FileContent::kPositionDeletes && !file.is_deletion_vector()) {
    RefuseEntry(file, "is a new position delete file; format version 3 takes only deletion vectors");
  }
  if (entry.status == EntryStatus::kExisting && !entry.snapshot_id) RefuseEntry(file, "has lost its snapshot id");
  if (format_version >= 2 && !added && !entry.sequence_number) RefuseEntry(file, "has lost its sequence number");
}

}  // namespace calve
