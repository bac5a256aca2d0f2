#pragma once

#include <deque>
#include <string>
#include <string_view>

#include "stream/progress/position.h"
#include "table/table.h"

// A sink's checkpoints form a chain. Flink's state holds its end, and the table holds the link that was committed last,
// as a position of the stream "flink". Each commit moves that position by one link, or fails.
namespace calve {

inline constexpr std::string_view kFlinkStream = "flink";

// The last link of a job that ends without a checkpoint.
inline constexpr std::string_view kEndOfInput = "end";

struct PendingLink {
  int64_t checkpoint = 0;  // Flink's id.
  std::string location;    // From StoreCheckpoint(), or kEndOfInput.

  // What the table holds once it is committed. No two share it, even if Flink gives an id again.
  std::string cursor() const;
};

struct SinkState {
  std::string sink;       // Stays the same through every restore.
  std::string committed;  // The cursor of the last link that is known to be in the table. Empty before the first.
  std::deque<PendingLink> pending;

  FilePosition PositionAt(std::string cursor) const;
};

std::string SerializeSinkState(const SinkState& state);
SinkState ParseSinkState(std::string_view text);

// Where the table has this sink. Fails if that is in doubt.
std::string CursorInTable(const Table& table, const SinkState& state);

// How many of the pending links the table holds. If it stands anywhere else than in the chain, going on would double or
// lose rows: that is a kConflict error, which names the rollback that would mend it.
size_t CountCommitted(const Table& table, const SinkState& state);

}  // namespace calve
