#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "spec/properties.h"

namespace calve {

using SnapshotId = int64_t;
using SequenceNumber = int64_t;

inline constexpr std::string_view kMainBranch = "main";

enum class Operation : uint8_t { kAppend, kReplace, kOverwrite, kDelete };

std::string_view ToString(Operation operation);
std::optional<Operation> ParseOperation(std::string_view text);

struct Snapshot {
  SnapshotId id = 0;
  std::optional<SnapshotId> parent_id;
  SequenceNumber sequence_number = 0;
  int64_t timestamp_ms = 0;
  std::string manifest_list;
  std::vector<std::string> inline_manifests;  // Early v1 tables have these in place of a list.
  std::optional<Operation> operation;         // Absent only in v1 snapshots without a summary.
  Properties summary;                         // Without "operation".
  std::optional<int32_t> schema_id;
  std::optional<int64_t> first_row_id;
  std::optional<int64_t> added_rows;
  std::string key_id;
};

struct SnapshotRef {
  SnapshotId snapshot_id = 0;
  bool is_tag = false;
  std::optional<int32_t> min_snapshots_to_keep;
  std::optional<int64_t> max_snapshot_age_ms;
  std::optional<int64_t> max_ref_age_ms;

  bool operator==(const SnapshotRef&) const = default;
};

}  // namespace calve
