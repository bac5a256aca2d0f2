#include "stream/commit/checkpoint_commit.h"

#include <limits>
#include <ranges>
#include <utility>

#include "base/error.h"
#include "stream/dead_letters/publish.h"
#include "stream/dead_letters/retry_source.h"
#include "table/change/definition/column_properties.h"
#include "table/commit/carried_progress.h"
#include "table/commit/commit.h"
#include "table/commit/snapshot_builder.h"
#include "table/locations.h"

namespace calve {
namespace {

constexpr std::string_view kRunKey = "calve.run-id";
constexpr std::string_view kCheckpointKey = "calve.checkpoint";

void StageColumns(Attempt& attempt, const Checkpoint& checkpoint) {
  const Schema& schema = checkpoint.table.schema;
  const Properties& current = attempt.metadata().properties;
  std::vector<Update> updates;
  Properties changed = checkpoint.column_notes;
  if (!attempt.metadata().schema().SameColumns(schema)) {
    updates = {update::AddSchema{schema}, update::SetCurrentSchema{}};
    updates.append_range(PropertiesAfterSchemaChange(attempt.metadata(), schema));
  }
  std::erase_if(changed, [&](const auto& entry) { return GetString(current, entry.first) == entry.second; });
  if (!changed.empty()) updates.emplace_back(update::SetProperties{std::move(changed)});
  if (!updates.empty()) attempt.Stage(std::move(updates));
}

FileEdit AppendEdit(const Checkpoint& checkpoint) {
  return {.added = checkpoint.files,
          .removes_all = checkpoint.overwrites,
          .operation = checkpoint.overwrites || checkpoint.replaces ? Operation::kOverwrite : Operation::kAppend};
}

}  // namespace

std::string PrivateFolderOf(const Table& table, const StreamRun& run) {
  const TableMetadata planned{.uuid = run.new_table_uuid, .location = table.location()};
  return PrivateFolder(table.exists() ? table.metadata() : planned);
}

RetryPolicy StreamRetryPolicy(const Table& table, bool follow, std::function<bool()> cancelled) {
  RetryPolicy retry = CommitRetryPolicy(table, {.min_wait = Milliseconds(10), .max_wait = Milliseconds(2000)});
  retry.retries = std::numeric_limits<int64_t>::max();
  if (follow) retry.total_timeout = Milliseconds::max();
  retry.cancelled = std::move(cancelled);
  return retry;
}

std::string ResetCommand(const Table& table, const std::string& stream) {
  return Format("calve stream reset {}{}", ShellWord(table.Label()),
                stream == "default" ? "" : " --stream " + ShellWord(stream));
}

StreamProgress TrustedProgress(const Table& table, const std::string& stream) {
  StreamProgress progress = table.exists() ? ReadProgress(table.metadata())[stream] : StreamProgress();
  if (!progress.doubt.empty()) {
    Fail(ErrorKind::kConflict,
         "cannot tell where stream {} of {} stands: {}. Run `{}` to go on from the last recorded positions, or add "
         "`--to earliest` to load everything again",
         Quote(stream), table.Label(), progress.doubt, ResetCommand(table, stream));
  }
  return progress;
}

bool IsCommitted(const Checkpoint& checkpoint, const Table& table, const StreamRun& run) {
  if (!table.exists()) return false;
  for (const auto& snapshot : table.metadata().snapshots | std::views::reverse) {
    if (GetString(snapshot->summary, kRunKey) != run.run_id) continue;
    const int64_t number = ParseInteger(GetString(snapshot->summary, kCheckpointKey)).value_or(0);
    if (number <= checkpoint.number) return number == checkpoint.number;
  }
  return false;
}

bool StillFits(const Checkpoint& checkpoint, const Table& table) {
  if (!table.exists()) return true;
  const TableMetadata& metadata = table.metadata();
  if (metadata.spec().id != checkpoint.table.spec.id || metadata.spec().fields != checkpoint.table.spec.fields) {
    return false;
  }
  return metadata.schema().SameColumns(checkpoint.table.schema) ||
         (metadata.schema().SameColumns(checkpoint.base_schema) &&
          metadata.last_column_id == checkpoint.base_last_column_id);
}

void CheckPositions(const Checkpoint& checkpoint, const Table& table, const std::string& stream, Ledger& ledger) {
  if (checkpoint.overwrites) return;
  const StreamProgress progress = TrustedProgress(table, stream);
  if (const auto conflict = FindOffsetConflict(progress.topics, checkpoint.topic_advances)) {
    Fail(ErrorKind::kConflict, "stream {} of {} {}", Quote(stream), table.Label(), *conflict);
  }
  for (const Advance& advance : checkpoint.advances) {
    const FilePosition recorded = ledger.Find(table.storage(), progress, advance.before.location);
    if (recorded.SameBytesAs(advance.before)) continue;
    Fail(
        ErrorKind::kConflict,
        "stream {} of {} has moved to line {} of {}, but this process was at line {}: another process is loading the "
        "file, or the table was rolled back or the stream reset. Nothing was lost or doubled; the same command goes on "
        "from the table's position",
        Quote(stream), table.Label(), recorded.lines, recorded.location, advance.before.lines);
  }
}

void StageCheckpoint(Attempt& attempt, const Checkpoint& checkpoint, const StreamRun& run, Ledger& ledger,
                     KeyedCommits& keyed) {
  if (!attempt.table().exists()) attempt.StageCreation(checkpoint.table, run.new_table_uuid);
  StageColumns(attempt, checkpoint);
  const bool moves = !checkpoint.advances.empty() || !checkpoint.topic_advances.empty();
  if (checkpoint.records == 0 && !moves && !checkpoint.letters && !checkpoint.overwrites) return;

  PublishLetters(attempt.table(), checkpoint.overwrites ? std::nullopt : std::optional(run.stream));
  Progress progress = checkpoint.overwrites ? ProgressPastLetters(attempt.table()) : ReadProgress(attempt.metadata());
  StreamProgress& stream = progress[run.stream];
  stream.records += checkpoint.records;
  stream.letters = checkpoint.letters;
  stream.committed_ms = attempt.runtime().clock->WallMillis();
  std::vector<FilePosition> positions;
  positions.reserve(checkpoint.advances.size());
  for (const Advance& advance : checkpoint.advances) positions.push_back(advance.after);
  ledger.Record(attempt, stream, positions);
  for (const TopicAdvance& advance : checkpoint.topic_advances) stream.topics[advance.topic] = advance.after;

  FileEdit edit = checkpoint.keys ? keyed.Plan(attempt, checkpoint, progress) : AppendEdit(checkpoint);

  Properties summary = {{std::string(kProgressKey), SerializeProgress(progress)},
                        {std::string(kStreamKey), run.stream},
                        {std::string(kRunKey), run.run_id},
                        {std::string(kCheckpointKey), std::to_string(checkpoint.number)}};
  summary.merge(edit.summary);
  StageWatermark(attempt, checkpoint.files, run.watermark, summary);
  SnapshotBuilder snapshot(attempt);
  snapshot.Add(edit.added);
  snapshot.Remove(edit.removed);
  if (edit.removes_all || checkpoint.replaces) {
    ForEachLiveFile(
        attempt, attempt.metadata().Head(), [](const ManifestFile&) { return true; },
        [&](const ManifestEntry& entry) {
          if (edit.removes_all || checkpoint.replaces(entry.file)) snapshot.Remove({&entry.file, 1});
        });
  }
  snapshot.Stage(edit.operation, std::move(summary));
}

}  // namespace calve
