#pragma once

#include <cstdint>
#include <string_view>

#include "data/file_writer.h"
#include "spec/properties.h"

namespace calve {

// An order for compaction in place of the table's sort order, which cannot express a z-curve.
inline constexpr std::string_view kCompactionOrderProperty = "calve.compaction.sort-order";

struct CompactionSettings {
  int64_t target_file_bytes = 0;
  int64_t files_in_tier = 0;
  double delete_ratio = 0;  // A file with this share of its rows deleted is rewritten.
};

// A value that cannot be used is a kInvalid error.
inline CompactionSettings CompactionSettingsOf(const Properties& properties) {
  return {
      .target_file_bytes = GetPositive(properties, "write.target-file-size-bytes", int64_t{512} << 20),
      .files_in_tier = GetPositive(properties, "calve.compaction.min-input-files", 8),
      .delete_ratio = static_cast<double>(GetPositive(properties, "calve.compaction.delete-percent", 15, 100)) / 100};
}

}  // namespace calve
