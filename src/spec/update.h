#pragma once

#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "spec/table_metadata.h"

// A change to a table, in the shape of the REST protocol's commit: what must hold, and what to do.
namespace calve {

// As an id below: the one that this commit added last.
inline constexpr int32_t kLastAdded = -1;

namespace update {
// clang-format off
struct AssignUuid { std::string uuid; };
struct UpgradeFormatVersion { int format_version; };
struct AddSchema { Schema schema; };  // An equal schema keeps its id; a new one gets the next. So too for specs and orders.
struct SetCurrentSchema { int32_t schema_id = kLastAdded; };
struct AddSpec { PartitionSpec spec; };
struct SetDefaultSpec { int32_t spec_id = kLastAdded; };
struct AddSortOrder { SortOrder order; };
struct SetDefaultSortOrder { int32_t order_id = kLastAdded; };
struct AddSnapshot { std::shared_ptr<const Snapshot> snapshot; };
struct SetSnapshotRef { std::string name; SnapshotRef ref; };
struct RemoveSnapshots { std::vector<SnapshotId> ids; };
struct RemoveSnapshotRef { std::string name; };
struct SetLocation { std::string location; };
struct SetProperties { Properties properties; };
struct RemoveProperties { std::vector<std::string> keys; };
struct SetStatistics { StatisticsFile file; };
struct RemoveStatistics { SnapshotId snapshot_id; };
struct AddEncryptionKey { EncryptedKey key; };
struct RemoveEncryptionKey { std::string key_id; };
// clang-format on
}  // namespace update

using Update =
    std::variant<update::AssignUuid, update::UpgradeFormatVersion, update::AddSchema, update::SetCurrentSchema,
                 update::AddSpec, update::SetDefaultSpec, update::AddSortOrder, update::SetDefaultSortOrder,
                 update::AddSnapshot, update::SetSnapshotRef, update::RemoveSnapshots, update::RemoveSnapshotRef,
                 update::SetLocation, update::SetProperties, update::RemoveProperties, update::SetStatistics,
                 update::RemoveStatistics, update::AddEncryptionKey, update::RemoveEncryptionKey>;

namespace require {
// clang-format off
struct Absent {};
struct Uuid { std::string uuid; };
struct RefAt { std::string name; std::optional<SnapshotId> snapshot_id; };  // No id: the ref must not exist.
struct LastFieldId { FieldId id; };
struct CurrentSchemaId { int32_t id; };
struct LastPartitionId { FieldId id; };
struct DefaultSpecId { int32_t id; };
struct DefaultSortOrderId { int32_t id; };
// clang-format on
}  // namespace require

using Requirement =
    std::variant<require::Absent, require::Uuid, require::RefAt, require::LastFieldId, require::CurrentSchemaId,
                 require::LastPartitionId, require::DefaultSpecId, require::DefaultSortOrderId>;

// The first requirement that does not hold, in words; nothing if all do. `table` is null if it does not exist.
std::optional<std::string> FindUnmet(std::span<const Requirement> requirements, const TableMetadata* table);

// Applies the updates in order and keeps the snapshot log; no time in the result goes back. A snapshot whose sequence
// number or first row id is stale is a kConflict error; an update that would break the spec is kInvalid.
TableMetadata ApplyUpdates(const TableMetadata& base, std::span<const Update> updates, int64_t now_ms);

// Adds the file that `base` came from to the log of `next`, and returns the locations that fell off it.
std::vector<std::string> LogPreviousMetadata(TableMetadata& next, const TableMetadata& base, std::string base_location);

struct TableDefinition {
  Schema schema;  // Its field ids are kept, so that files can be written before the table exists.
  PartitionSpec spec;
  SortOrder sort_order;
  Properties properties;  // May hold "format-version" (default 2), which is not stored. The codec defaults to zstd.
};

// The updates that make a table out of nothing.
std::vector<Update> CreationUpdates(const TableDefinition& definition, std::string uuid, std::string location);

}  // namespace calve
