#include "table/commit/summary.h"

#include "base/text.h"
#include "base/version.h"

namespace calve {

void SummaryBuilder::Count(Counts& counts, const DataFile& file) {
  partitions_.emplace(file.spec_id, PartitionKey(file.partition));
  counts.bytes += file.content_size.value_or(file.file_size);
  if (file.content == FileContent::kData) {
    ++counts.data_files;
    counts.records += file.record_count;
    return;
  }
  ++counts.delete_files;
  if (file.content == FileContent::kEqualityDeletes) {
    ++counts.equality_delete_files;
    counts.equality_deletes += file.record_count;
  } else {
    ++(file.is_deletion_vector() ? counts.deletion_vectors : counts.position_delete_files);
    counts.position_deletes += file.record_count;
  }
}

Properties SummaryBuilder::Build(const Snapshot* parent) const {
  Properties summary = {{"engine-name", "calve"},
                        {"engine-version", std::string(Version())},
                        {"changed-partition-count", std::to_string(partitions_.size())}};
  const auto delta = [&](std::string_view noun, std::string_view removed_word, int64_t Counts::* count) {
    if (added_.*count != 0) summary[Format("added-{}", noun)] = std::to_string(added_.*count);
    if (removed_.*count != 0) summary[Format("{}-{}", removed_word, noun)] = std::to_string(removed_.*count);
  };
  const auto delta_and_total = [&](std::string_view noun, std::string_view removed_word, int64_t Counts::* count) {
    delta(noun, removed_word, count);
    const std::string key = Format("total-{}", noun);
    const std::optional<int64_t> before = parent != nullptr ? ParseInteger(GetString(parent->summary, key)) : 0;
    if (before && *before >= 0 && *before + added_.*count >= removed_.*count) {
      summary[key] = std::to_string(*before + added_.*count - removed_.*count);
    }
  };
  delta_and_total("data-files", "deleted", &Counts::data_files);
  delta_and_total("records", "deleted", &Counts::records);
  delta_and_total("files-size", "removed", &Counts::bytes);
  delta_and_total("delete-files", "removed", &Counts::delete_files);
  delta_and_total("position-deletes", "removed", &Counts::position_deletes);
  delta_and_total("equality-deletes", "removed", &Counts::equality_deletes);
  delta("position-delete-files", "removed", &Counts::position_delete_files);
  delta("equality-delete-files", "removed", &Counts::equality_delete_files);
  delta("dvs", "removed", &Counts::deletion_vectors);
  return summary;
}

}  // namespace calve
