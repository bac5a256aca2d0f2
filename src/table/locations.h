#pragma once

#include <string>
#include <string_view>

#include "spec/table_metadata.h"
#include "storage/storage.h"

namespace calve {

// Where a new manifest, manifest list or statistics file goes.
inline std::string MetadataFileLocation(const TableMetadata& table, std::string_view name) {
  return JoinLocation(GetString(table.properties, "write.metadata.path", JoinLocation(table.location, "metadata")),
                      name);
}

// The folder of Calve's own files for a table. Other engines' orphan removal skips names that start with an underscore.
// It carries the UUID because a renamed table keeps its location, which a new table may then share.
inline std::string PrivateFolder(const TableMetadata& table) {
  return JoinLocation(JoinLocation(table.location, "_calve"), table.uuid);
}

// Within it: checkpoints that wait for their commit, and dead letters that wait to be copied to their table.
inline constexpr std::string_view kPendingFolder = "pending";
inline constexpr std::string_view kStagedLettersFolder = "dead-letters";

}  // namespace calve
