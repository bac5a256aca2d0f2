#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "spec/snapshot.h"
#include "spec/type.h"

namespace calve {

// How far a table's changes have been taken. They come in steps, each from one snapshot to another, and the order
// within a step depends on nothing but what is recorded here, so a reader can stop after any change.
struct ChangeCursor {
  struct Step {
    SnapshotId to = 0;
    int32_t schema_id = 0;
    std::vector<FieldId> key;
    int64_t taken = 0;

    bool operator==(const Step&) const = default;
  };

  std::string table_uuid;          // Empty at the start.
  int64_t steps = 0;               // Taken whole.
  std::optional<SnapshotId> from;  // Where they led. None is the empty table.
  std::optional<Step> step;        // Begun and not finished.

  bool operator==(const ChangeCursor&) const = default;
};

// docs/formats.md describes the text. Damage and an unknown version are kInvalid errors.
std::string SerializeCursor(const ChangeCursor& cursor);
ChangeCursor ParseCursor(std::string_view text);

// For messages, as in "after snapshot 12".
std::string DescribeCursor(const ChangeCursor& cursor);

}  // namespace calve
