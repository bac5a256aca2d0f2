#include "stream/admin.h"

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "stream/dead_letters/publish.h"
#include "stream/files/open_file.h"
#include "stream/progress/ledger.h"
#include "stream/table_source/table_positions.h"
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

std::vector<std::string> FilesStillThere(Storage& storage, const FilePositions& files) {
  std::vector<std::string> names;
  for (const std::string& location : files | std::views::keys) {
    if (IsTableSource(location) || storage.Stat(location)) names.push_back(location);
  }
  return names;
}

bool IsKind(const std::optional<ResetTarget>& target, TopicPoint::Kind kind) {
  const auto* point = target ? std::get_if<TopicPoint>(&*target) : nullptr;
  return point != nullptr && point->kind == kind;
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
                       .topics = stream.topics,
                       .doubt = stream.doubt});
  }
  return streams;
}

void ResetStream(Table& table, const std::string& stream, const StreamReset& reset, Storage& storage) {
  const bool is_earliest = IsKind(reset.to, TopicPoint::Kind::kEarliest);
  const bool is_latest = IsKind(reset.to, TopicPoint::Kind::kLatest);
  const bool moves_all = reset.files.empty() && reset.topics.empty();
  const bool may_start_stream = (is_latest && !moves_all) || std::ranges::any_of(reset.topics, IsKafkaUrl);
  Progress recorded = ReadProgress(table.metadata());
  if (!may_start_stream) RequireStream(table, recorded, stream);
  if (reset.to && !is_earliest && !is_latest && (moves_all ? recorded[stream].topics.empty() : !reset.files.empty())) {
    Fail(ErrorKind::kUsage, "--to takes earliest or latest for files; times and offsets are for Kafka topics");
  }

  std::optional<TopicReset> topics;
  if (reset.to && (moves_all || !reset.topics.empty())) {
    topics.emplace(recorded[stream].topics, reset.topics, *reset.to, reset.kafka);
  }
  SourceOptions sources{.names = reset.files, .format = reset.format, .table_location = table.location()};
  std::vector<FilePosition> positions;
  const FilePositions read = Ledger().All(table.storage(), recorded[stream]);
  if (is_latest && moves_all) sources.names = FilesStillThere(storage, read);
  for (const std::string& name : sources.names) {
    if (IsTableSource(name)) positions.append_range(ResetInTable(name, is_latest, read, table, stream));
  }
  std::erase_if(sources.names, IsTableSource);
  if (is_latest) {
    positions.append_range(PositionsAtEnd(storage, sources));
  } else if (is_earliest) {
    for (const ListedFile& file : ListFiles(storage, sources)) positions.push_back({.location = file.location});
  }
  EditProgress(table, [&](Attempt& attempt, Progress& progress) {
    if (!may_start_stream) RequireStream(table, progress, stream);
    StreamProgress& edited = progress[stream];
    if (is_earliest && moves_all) edited = {.keyed = edited.keyed};  // Other streams rely on its deleted keys.
    if (topics) topics->Apply(edited.topics);
    edited.doubt.clear();
    edited.committed_ms = attempt.runtime().clock->WallMillis();
    Ledger().Record(attempt, edited, positions);
  });
}

void ForgetStream(Table& table, const std::string& stream) {
  FilePositions read;
  EditProgress(table, [&](Attempt& attempt, Progress& progress) {
    RequireStream(table, progress, stream);
    read = Ledger().All(attempt.storage(), progress[stream]);
    progress.erase(stream);
  });
  for (const std::string& name : read | std::views::keys) {
    if (IsTableSource(name)) UnpinSourceTable(name, table, stream);
  }
}

}  // namespace calve
