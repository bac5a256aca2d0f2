#include "flink/sink/sink_state.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "stream/commit/checkpoint_commit.h"
#include "stream/progress/position_json.h"

namespace calve {
namespace {

constexpr int kSinkStateVersion = 1;

// How many pending links lead up to `cursor`.
std::optional<size_t> LinksUpTo(const SinkState& state, const std::string& cursor) {
  if (cursor == state.committed) return 0;
  const auto link = std::ranges::find(state.pending, cursor, &PendingLink::cursor);
  if (link == state.pending.end()) return std::nullopt;
  return link - state.pending.begin() + 1;
}

// The newest of the head's ancestors that the job could go on from.
const Snapshot* LastSnapshotInChain(const Table& table, const SinkState& state) {
  const TableMetadata& metadata = table.metadata();
  const std::string location = state.PositionAt("").location;
  Ledger ledger;
  const Snapshot* snapshot = metadata.Head();
  for (size_t left = metadata.snapshots.size(); snapshot != nullptr && left > 0; --left) {
    std::optional<Progress> progress = ReadProgressAt(metadata, *snapshot);
    if (!progress) break;
    const FilePosition position = ledger.Find(table.storage(), (*progress)[std::string(kFlinkStream)], location);
    if (LinksUpTo(state, position.cursor)) return snapshot;
    snapshot = metadata.ParentOf(*snapshot);
  }
  return nullptr;
}

}  // namespace

std::string PendingLink::cursor() const {
  const std::string_view name = location == kEndOfInput ? kEndOfInput : FileNameOf(location);
  return std::string(name.substr(0, name.rfind('.')));
}

FilePosition SinkState::PositionAt(std::string cursor) const {
  return {.location = "flink:" + sink, .cursor = std::move(cursor)};
}

std::string SerializeSinkState(const SinkState& state) {
  StreamJson json = {{"version", kSinkStateVersion},
                     {"sink", state.sink},
                     {"committed", state.committed},
                     {"pending", StreamJson::array()}};
  for (const PendingLink& link : state.pending) {
    json["pending"].push_back({{"checkpoint", link.checkpoint}, {"location", link.location}});
  }
  return json.dump();
}

SinkState ParseSinkState(std::string_view text) {
  return ReadVersioned(text, kSinkStateVersion, "the sink's state in Flink", [](const StreamJson& json) {
    SinkState state{.sink = json.at("sink"), .committed = json.at("committed")};
    for (const StreamJson& link : json.at("pending")) {
      state.pending.push_back({.checkpoint = link.at("checkpoint"), .location = link.at("location")});
    }
    return state;
  });
}

std::string CursorInTable(const Table& table, const SinkState& state) {
  const StreamProgress progress = TrustedProgress(table, std::string(kFlinkStream));
  return Ledger().Find(table.storage(), progress, state.PositionAt("").location).cursor;
}

size_t CountCommitted(const Table& table, const SinkState& state) {
  if (const std::optional<size_t> count = LinksUpTo(state, CursorInTable(table, state))) return *count;
  const Snapshot* snapshot = LastSnapshotInChain(table, state);
  if (snapshot == nullptr) {
    Fail(ErrorKind::kConflict,
         "no snapshot of {} matches this job's state, so going on would lose or double rows: the table was rolled back "
         "or replaced, or the state is older than its history. Restore the checkpoint or savepoint that the table "
         "stands at, or start the job without state",
         table.Label());
  }
  Fail(ErrorKind::kConflict,
       "this job's state is older than the table {}, so going on would double rows. Restore a later checkpoint or "
       "savepoint; or stop the table's writers and undo all that was committed since, with "
       "CALL sys.rollback_to_snapshot('{}', {})",
       table.Label(), table.Label(), snapshot->id);
}

}  // namespace calve
