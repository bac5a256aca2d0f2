#pragma once

#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "base/json_reader.h"
#include "spec/table_metadata.h"

// The REST protocol's table updates that only other engines make, and that Calve applies when it serves them.
namespace calve {

namespace update {
// clang-format off
struct RemoveSchemas { std::vector<int32_t> ids; };
struct RemoveSpecs { std::vector<int32_t> ids; };
struct SetPartitionStatistics { PartitionStatisticsFile file; };
struct RemovePartitionStatistics { SnapshotId snapshot_id; };
// clang-format on
}  // namespace update

using ForeignUpdate = std::variant<update::RemoveSchemas, update::RemoveSpecs, update::SetPartitionStatistics,
                                   update::RemovePartitionStatistics>;

// Nothing if it is another kind of update.
std::optional<ForeignUpdate> ReadForeignUpdateJson(const JsonView& json);

// For after a commit's other updates, none of which builds on these. One that would break the spec is kInvalid.
void ApplyForeignUpdates(TableMetadata& table, std::span<const ForeignUpdate> updates);

}  // namespace calve
