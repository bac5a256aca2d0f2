#pragma once

#include <cstdint>

#include "data/file_writer.h"
#include "spec/properties.h"

namespace calve {

// What background upkeep may do to a table that has it.
struct UpkeepSettings {
  int64_t cpu_percent = 0;  // Of the stream's threads.
  bool compacts = false;
  bool keeps_statistics = false;
  bool removes_orphans = false;
};

// A value that cannot be used is a kInvalid error.
inline UpkeepSettings UpkeepSettingsOf(const Properties& properties) {
  return {.cpu_percent = GetPositive(properties, "calve.upkeep.cpu-percent", 25, 100),
          .compacts = GetBoolean(properties, "calve.compaction.enabled", true),
          .keeps_statistics = GetBoolean(properties, "calve.statistics.enabled", true),
          .removes_orphans = GetBoolean(properties, "calve.orphans.enabled", true)};
}

}  // namespace calve
