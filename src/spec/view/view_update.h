#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/json_reader.h"
#include "spec/view/view_metadata.h"

namespace calve {

// What the updates of one REST commit do to a view, taken together.
struct ViewChange {
  std::optional<std::string> uuid;
  std::optional<std::string> location;
  Properties set;
  std::vector<std::string> removed;
  std::vector<Schema> schemas;                // With the ids that the client gave them.
  std::optional<ViewVersion> version;         // Likewise. Its schema id may be kLastAdded.
  std::optional<int32_t> current_version_id;  // May be kLastAdded.
};

// From the array of updates. One that Calve does not know is a kInvalid error.
ViewChange ReadViewChangeJson(const JsonView& updates);

// A change that would break the spec, or that adds a version without making it current, is a kInvalid error.
ViewMetadata ApplyViewChange(ViewMetadata view, const ViewChange& change, int64_t now_ms);

}  // namespace calve
