#include "stream/admin.h"

#include <ranges>

#include "base/error.h"
#include "stream/dead_letters/publish.h"
#include "stream/files/open_file.h"
#include "stream/progress/ledger.h"
#include "table/commit/carried_progress.h"
#include "table/commit/commit.h"
#include "table/commit/snapshot_builder.h"

namespace calve {
namespace {

void RequireStream(const Table& table, const Progress& progress, const std::string& name) {
  if (progress.contains(name)) return;
  Fail(ErrorKind::kNotFound, "{} has no stream {}. `calve stream list {}` shows its streams", table.Label(),
       Quote(name), ShellWord(table.Label()));
}

// Progress changes only with a snapshot, here an empty one, because a catalog can assert a branch's head.
void EditProgress(Table& table, const std::function<void(Attempt&, Progress&)>& edit) {
  Commit(table, [&](Attempt& attempt) {
    PublishLetters(attempt.table(), std::nullopt);
    Progress progress = ReadProgress(attempt.metadata());
    edit(attempt, progress);
    SnapshotBuilder(attempt).Stage(Operation::kAppend, {{std::string(kProgressKey), SerializeProgress(progress)}});
  });
}

std::vector<FilePosition> PositionsAtEnd(Storage& storage, const SourceOptions& sources) {
  std::vector<FilePosition> positions;
  for (const ListedFile& file : ListFiles(storage, sources))
    positions.push_back(PositionAtEnd(storage, file, sources.format));
  return positions;
}

}  // namespace

std::vector<StreamStatus> ListStreams(const Table& table, const std::optional<std::string>& name) {
  const Progress progress = ReadProgress(table.metadata());
  if (name) RequireStream(table, progress, *name);
  std::vector<StreamStatus> streams;
  for (const auto& [key, stream] : progress) {
    if (name && key != *name) continue;
    streams.push_back({.name = key,
                       .records = stream.records,
                       .committed_ms = stream.committed_ms,
                       .files = Ledger().All(table.storage(), stream),
                       .doubt = stream.doubt});
  }
  return streams;
}

void ResetStream(Table& table, const std::string& stream, ResetTo to, Storage& storage,
                 const std::vector<std::string>& files, const FormatOptions& format) {
  SourceOptions sources{.names = files, .format = format, .table_location = table.location()};
  std::vector<FilePosition> positions;
  if (to == ResetTo::kLatest) {
    if (files.empty()) {
      const std::vector<StreamStatus> status = ListStreams(table, stream);
      for (const std::string& location : status.front().files | std::views::keys) {
        if (storage.Stat(location)) sources.names.push_back(location);
      }
    }
    positions = PositionsAtEnd(storage, sources);
  } else if (to == ResetTo::kEarliest) {
    for (const ListedFile& file : ListFiles(storage, sources)) positions.push_back({.location = file.location});
  }
  EditProgress(table, [&](Attempt& attempt, Progress& progress) {
    if (to != ResetTo::kLatest) RequireStream(table, progress, stream);
    StreamProgress& edited = progress[stream];
    if (to == ResetTo::kEarliest && files.empty()) edited = {};
    edited.doubt.clear();
    edited.committed_ms = attempt.runtime().clock->WallMillis();
    Ledger().Record(attempt, edited, positions);
  });
}

void ForgetStream(Table& table, const std::string& stream) {
  EditProgress(table, [&](Attempt& /*attempt*/, Progress& progress) {
    RequireStream(table, progress, stream);
    progress.erase(stream);
  });
}

}  // namespace calve
