#pragma once

#include <span>
#include <string>

#include "base/runtime.h"
#include "spec/data_file.h"
#include "spec/properties.h"

namespace calve {

class Attempt;

struct WatermarkOptions {
  // Empty: the column used so far, or else the first timestamp that the table is partitioned by, or else its first.
  std::string column;
  Milliseconds delay{};  // How late a record may be.
};

// Puts into `summary` the watermark of a snapshot that adds `files` to main, going by their metrics alone. The attempt
// has the files' columns staged. A named column that holds no time is a kUsage error.
void StageWatermark(Attempt& attempt, std::span<const DataFile> files, const WatermarkOptions& options,
                    Properties& summary);

}  // namespace calve
