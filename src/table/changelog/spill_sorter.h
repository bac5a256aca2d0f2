#pragma once

#include <memory>
#include <memory_resource>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/runtime.h"
#include "storage/spill_file.h"
#include "table/changelog/change_rows.h"

namespace calve {

// Sorts strings of bytes. Past its memory limit it writes sorted runs to a file that has no name, and so goes with the
// process.
class SpillSorter {
 public:
  SpillSorter(SpillOptions options, Runtime runtime);
  ~SpillSorter();

  void Add(std::string_view record);

  // The next in order, good until the next call. Nothing may be added after the first.
  std::optional<std::string_view> Next();

 private:
  class Run;

  void Spill();
  void StartReading();

  SpillOptions options_;
  Runtime runtime_;
  std::pmr::monotonic_buffer_resource bytes_;
  std::vector<std::string_view> records_;
  int64_t used_ = 0;

  std::optional<SpillFile> file_;
  std::vector<std::unique_ptr<Run>> runs_;  // While reading, a heap.

  bool is_reading_ = false;
  size_t next_ = 0;  // How many have been handed out.
};

}  // namespace calve
