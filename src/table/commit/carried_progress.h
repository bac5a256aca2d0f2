#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "spec/update.h"

// Streams' positions travel with the table's history, as text that only the stream layer reads. Every snapshot that
// Calve makes has them in its summary, so a rollback rewinds them with the rows. A table property for each branch
// repeats them, for when another engine's expiry has removed every such snapshot.
namespace calve {

inline constexpr std::string_view kProgressKey = "calve.progress";

// In the summary of a snapshot whose rows a stream loaded: the stream's name.
inline constexpr std::string_view kStreamKey = "calve.stream";

struct CarriedProgress {
  std::string text;  // Empty if no stream has written to the branch.

  // Why `text`, the last that was committed, may not match the branch's rows.
  std::optional<std::string> doubt;
};

CarriedProgress FindProgress(const TableMetadata& table, std::string_view branch);

// The progress in each branch's property.
std::vector<std::string> BackedUpProgress(const TableMetadata& table);

// The property that goes with `snapshot`, whose summary holds progress.
update::SetProperties ProgressBackup(const TableMetadata& table, std::string_view branch, const Snapshot& snapshot);

// Keeps the property true when `branch` moves to an existing snapshot or, with a null `head`, is dropped.
std::vector<Update> ProgressAfterMove(const TableMetadata& table, std::string_view branch, const Snapshot* head);

}  // namespace calve
