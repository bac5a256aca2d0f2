#pragma once

#include <optional>
#include <string>

#include "base/runtime.h"
#include "spec/properties.h"

namespace calve {

// What SET says about streaming statements. docs/sql-streaming.md has the keys.
struct StreamSettings {
  bool is_batch = false;
  Milliseconds checkpoint_interval{10'000};
  std::optional<int64_t> checkpoint_rows;
  std::optional<std::string> name;
  bool accepts_changed_query = false;
  bool adds_to_existing_rows = false;
  bool keeps_dead_letters = false;
};

// A value that its key cannot take is a kUsage error.
StreamSettings ReadStreamSettings(const Properties& settings);

}  // namespace calve
