#include "stream/keyed/keyed_commits.h"

#include <algorithm>
#include <optional>
#include <ranges>
#include <set>
#include <utility>

#include "base/log.h"
#include "spec/encryption.h"
#include "stream/keyed/resolver.h"
#include "stream/keyed/row_deletes.h"
#include "stream/keyed/rows_by_key.h"
#include "table/locations.h"
#include "table/rows/blind_changes.h"
#include "table/write/data_files.h"

namespace calve {
namespace {

// Shares of the memory limit.
constexpr int64_t kIndexShare = 3;
constexpr int64_t kTouchedShare = 16;
constexpr int64_t kRecipeShare = 8;

constexpr size_t kMostNotedKeyBytes = 256;  // Every snapshot repeats the progress.

PositionSet ToPositions(std::vector<uint32_t> rows) {
  std::ranges::sort(rows);
  PositionSet positions;
  positions.Add(std::vector<int64_t>(rows.begin(), rows.end()));
  return positions;
}

// Lets the index take a checkpoint's keys from its log. The segments of a long one go with the commit.
KnownFiles KnownRows(const Checkpoint& checkpoint) {
  KnownFiles known;
  const std::shared_ptr<const KeyLog> log = checkpoint.keys;
  if (!log->segments.empty()) return known;
  for (size_t at = 0; at < log->lanes.size(); ++at) known.data.push_back(checkpoint.files[at].location);
  known.visit_rows = [log, lanes = LaneMap(checkpoint.files, log->lanes)](const KnownFiles::Visitor& visit) {
    std::vector<std::string_view> keys;
    std::vector<KeyEntry> entries;
    for (const KeyLogPiece& piece : log->pieces) {
      keys.clear();
      entries.clear();
      for (size_t at = 0; at < piece.kinds.size(); ++at) {
        if (piece.kinds[at] != ChangeKind::kUpsert) continue;
        entries.push_back({.place = lanes(piece.places[keys.size()]), .version = piece.versions[at]});
        keys.push_back(piece.keys[at]);
      }
      visit(keys, entries);
    }
  };
  return known;
}

Operation OperationOf(const FileEdit& edit, bool deletes_rows) {
  if (!deletes_rows && !edit.removes_all) return Operation::kAppend;
  return std::ranges::contains(edit.added, FileContent::kData, &DataFile::content) ? Operation::kOverwrite
                                                                                   : Operation::kDelete;
}

bool LosesAllRows(const Resolution& resolution, size_t source) {
  return std::ssize(resolution.dead_rows[source]) == resolution.sources[source]->record_count;
}

// Takes the rows that were deleted. Of the sources, the checkpoint's `own` files come first and its patch files next.
DeletedByKey RowsToRemember(Resolution& resolution, size_t own) {
  DeletedByKey deleted;
  std::map<uint32_t, uint32_t> numbers;
  resolution.deleted_rows.ForEach([&](std::string_view key, KeyEntry entry) {
    RowPlace place = entry.place;
    if (place.file >= resolution.sources.size() || (place.file < own && LosesAllRows(resolution, place.file))) {
      place.file = kNoFile;
    } else {
      const auto [number, is_new] = numbers.emplace(place.file, numbers.size());
      if (is_new) deleted.files.emplace_back(*resolution.sources[place.file]).metrics = {};
      place.file = number->second;
    }
    deleted.places.Put(key, place);
  });
  return deleted;
}

}  // namespace

std::optional<KeyColumns> KeyColumnsOf(const Schema& schema, const std::vector<std::string>& key,
                                       const std::string& order_by) {
  KeyColumns columns{.key = key.empty() ? schema.identifier_field_ids : std::vector<FieldId>()};
  for (const std::string& name : key) {
    const Field* field = schema.FindField(name);
    if (field == nullptr) return std::nullopt;
    columns.key.push_back(field->id);
  }
  const Field* version = order_by.empty() ? nullptr : schema.FindField(order_by);
  if (columns.key.empty() || (version == nullptr && !order_by.empty())) return std::nullopt;
  std::ranges::sort(columns.key);
  if (version != nullptr) columns.order_by = version->id;
  return columns;
}

class KeyedCommits::State {
 public:
  explicit State(Options options) : options_(std::move(options)) {}

  void Follow(const Table& table, const Progress& progress, const std::vector<FieldId>& key, FieldId order_by,
              const std::function<bool()>& cancelled) {
    const int64_t memory = options_.index_memory ? options_.index_memory() : options_.memory_limit / kIndexShare;
    if (!index_ || index_->key() != key || index_->order_by() != order_by) {
      const KeyRoom room{.memory_bytes = memory, .spill_folder = options_.spill_folder};
      index_.emplace(key, room, KeyScope(), order_by);
      tombstones_.emplace(options_.stream, key, order_by, room);
      known_ = {};
      recent_.Clear();
      is_built_ = false;
    }
    const int64_t for_tombstones = order_by != 0 ? memory / 4 : 0;
    index_->SetMemory(memory - for_tombstones);
    tombstones_->SetMemory(for_tombstones);
    Announce(!std::exchange(is_built_, false));
    try {
      index_->Follow(table, table.metadata().Head(), std::exchange(known_, {}), cancelled);
      if (order_by != 0) tombstones_->Follow(table.storage(), progress, cancelled);
    } catch (...) {
      Announce(false);
      throw;
    }
    Announce(false);
    is_built_ = true;
  }

  KeyIndex& IndexAt(const Table& table, const std::vector<FieldId>& key) {
    known_.memory = table.memory();
    Follow(table, {}, key, 0, options_.cancelled);
    return *index_;
  }

  void ForgetIndex() {
    index_.reset();
    tombstones_.reset();
    known_ = {};
  }

  FileEdit Plan(Attempt& attempt, const Checkpoint& checkpoint, Progress& progress) {
    const KeyLog& log = *checkpoint.keys;
    const Table table = attempt.Preview();
    if (table.metadata().format_version < 2) {
      Fail(ErrorKind::kUsage, "rows can be replaced by key only from format version 2 on, and {} has version 1",
           attempt.table().Label());
    }
    if (options_.equality_deletes && log.order_by != 0) {
      Fail(ErrorKind::kUsage, "the changes to {} have versions, which --deletes equality cannot compare",
           attempt.table().Label());
    }
    if (std::exchange(planned_number_, checkpoint.number) != checkpoint.number) planned_ = {};
    known_.memory = attempt.table().memory();
    KeyedProgress own = ParseKeyedProgress(progress[options_.stream].keyed);
    const std::string master_id = MasterKeyOf(table.metadata().properties);
    if (own.last_deleted && !master_id.empty()) own.last_deleted->Unseal(table.storage());
    const KeyedTable before = TableBefore(table, checkpoint, progress, own);
    const KeyRoom room{.memory_bytes = options_.memory_limit / kTouchedShare, .spill_folder = options_.spill_folder};
    Resolution resolution = Resolve(table.storage(), log, checkpoint.files, before, room);

    const auto written = std::make_shared<NewFiles>(table.version().storage);
    attempt.Refer(written);
    written->Add(WriteRecipes(table, resolution.sources, resolution.patched,
                              WriteTargetOf(table, table.metadata().schema()), options_.memory_limit / kRecipeShare));
    std::optional<LastDeleted> last = NoteLastDeleted(attempt, resolution, checkpoint.files.size());
    planned_.deleted = RowsToRemember(resolution, checkpoint.files.size());
    FileEdit edit = EditFiles(attempt, checkpoint, resolution, *written);

    if (resolution.truncates) {
      for (StreamProgress& stream : progress | std::views::values) stream.keyed.clear();
      own = {};
    }
    own.last_deleted = std::move(last);
    if (own.last_deleted) own.last_deleted->Seal(table.storage(), master_id);
    if (!resolution.deleted_keys.ends.empty()) {
      if (!tombstones_) tombstones_.emplace(options_.stream, log.key, log.order_by, room);
      tombstones_->Record(attempt, own.tombstones, resolution.deleted_keys, resolution.deleted_versions);
    }
    progress[options_.stream].keyed = SerializeKeyedProgress(own);

    planned_.truncates = resolution.truncates;
    planned_.unfounded_patches = resolution.unfounded_patches;
    planned_.outdated_deletes = resolution.outdated_deletes;
    if (!options_.equality_deletes) NoteCounts(resolution.counts, edit.summary);
    return edit;
  }

  ChangeCounts NoteCommitted(Storage& storage, const Checkpoint& checkpoint) {
    Planned planned = std::exchange(planned_, {});
    std::vector<std::string> unused = ScratchOf(*checkpoint.keys);
    for (const auto* files : {&checkpoint.files, &checkpoint.keys->equality_files}) {
      for (const DataFile& file : *files) {
        if (!planned.offered.contains(file.location)) unused.push_back(file.location);
      }
    }
    if (!unused.empty()) storage.DeleteQuietly(unused);

    if (planned.truncates) recent_.Clear();
    if (planned.deleted.places.memory() > 0) recent_.Add(std::move(planned.deleted));
    known_ = index_ ? KnownRows(checkpoint) : KnownFiles();
    known_.deletes = std::move(planned.delete_contents);
    if (planned.unfounded_patches > 0) {
      Log(LogLevel::kWarning,
          Format("{} left columns as they were, but the table has no earlier row to take them from, "
                 "so they are null",
                 Plural(planned.unfounded_patches, "update")));
    }
    if (planned.outdated_deletes > 0 && !std::exchange(has_warned_of_deletes_, true)) {
      Log(LogLevel::kWarning,
          Format("passed over {} as outdated. If that is not a repeat, the source's deletes lack their true version: "
                 "PostgreSQL needs REPLICA IDENTITY FULL, or --order-by source.lsn",
                 Plural(planned.outdated_deletes, "delete")));
    }
    return planned.counts;
  }

 private:
  // Of the checkpoint that is being committed.
  struct Planned {
    std::set<std::string> offered;  // Its files that any attempt has named, as any may be the one that lands.

    // As the last attempt found them.
    ChangeCounts counts;
    bool truncates = false;
    int64_t unfounded_patches = 0;
    int64_t outdated_deletes = 0;
    DeletedByKey deleted;
    std::map<std::string, PositionsByPath> delete_contents;
  };

  void Announce(bool is_rebuilding) const {
    if (options_.on_rebuild) options_.on_rebuild(is_rebuilding);
  }

  KeyedTable TableBefore(const Table& table, const Checkpoint& checkpoint, const Progress& progress,
                         const KeyedProgress& own) {
    const KeyLog& log = *checkpoint.keys;
    // Equality deletes need no index, but patches do. With no key, there is nothing but truncates.
    if (checkpoint.overwrites || log.key.empty() || (options_.equality_deletes && log.patch_files.empty())) return {};
    Follow(table, progress, log.key, log.order_by, options_.cancelled);
    return {.index = &*index_,
            .tombstones = &*tombstones_,
            .recent = &recent_,
            .last_deleted = own.last_deleted ? &*own.last_deleted : nullptr};
  }

  FileEdit EditFiles(Attempt& attempt, const Checkpoint& checkpoint, Resolution& resolution, NewFiles& written) {
    FileEdit edit{.removes_all = checkpoint.overwrites || resolution.truncates};
    const bool by_equality = options_.equality_deletes && !edit.removes_all;
    std::vector<DeletedRows> rows;
    for (size_t source = 0; source < resolution.sources.size(); ++source) {
      const DataFile& file = *resolution.sources[source];
      const bool is_own = source < checkpoint.files.size();
      if (is_own ? LosesAllRows(resolution, source) : by_equality) continue;
      if (is_own) edit.added.push_back(file);
      if (resolution.dead_rows[source].empty()) continue;
      rows.push_back({.file = &file, .positions = ToPositions(std::move(resolution.dead_rows[source]))});
    }
    const bool deletes_rows = !rows.empty() || (by_equality && !checkpoint.keys->equality_files.empty());
    const bool uses_index = index_ && !edit.removes_all && !options_.equality_deletes;
    RowDeletes deletes =
        DeleteRows(attempt.Preview(), uses_index ? &index_->files() : nullptr, std::move(rows), written);
    if (by_equality) {
      for (const DataFile& file : checkpoint.keys->equality_files) {
        edit.added.emplace_back(file).spec_id = StageUnpartitionedSpec(attempt);
      }
    }
    for (const DataFile& file : edit.added) planned_.offered.insert(file.location);
    edit.added.append_range(written.files());
    edit.removed = std::move(deletes.removed);
    edit.operation = checkpoint.overwrites ? Operation::kOverwrite : OperationOf(edit, deletes_rows);
    planned_.delete_contents = std::move(deletes.contents);
    return edit;
  }

  // A row that is in no file of the table is copied to one of its own.
  std::optional<LastDeleted> NoteLastDeleted(Attempt& attempt, const Resolution& resolution, size_t own) const {
    if (!resolution.last_deleted || resolution.last_deleted_key.size() > kMostNotedKeyBytes) return std::nullopt;
    const RowRecipe& recipe = *resolution.last_deleted;
    const DataFile& file = *resolution.sources[recipe.row.file];
    const std::string folder = PrivateFolder(attempt.metadata());
    const bool is_dropped = recipe.row.file < own && LosesAllRows(resolution, recipe.row.file);
    if (recipe.borrowed.empty() && !is_dropped && !file.location.starts_with(folder)) {
      return LastDeleted{.key = resolution.last_deleted_key, .file = file, .row = recipe.row.row};
    }
    const Table table = attempt.Preview();
    const WriteTarget target = ScratchTarget(table.version().storage, table.metadata().properties,
                                             JoinLocation(folder, "deleted-rows"), table.metadata().schema());
    const auto copy = std::make_shared<NewFiles>(target.storage);
    attempt.Refer(copy);
    copy->Add(WriteRecipes(table, resolution.sources, {&recipe, 1}, target, options_.memory_limit / kRecipeShare));
    return LastDeleted{.key = resolution.last_deleted_key, .file = copy->files().front(), .is_copy = true};
  }

  void NoteCounts(const ChangeCounts& counts, Properties& summary) {
    planned_.counts = counts;
    summary["calve.inserted"] = std::to_string(counts.inserted);
    summary["calve.updated"] = std::to_string(counts.updated);
    summary["calve.deleted"] = std::to_string(counts.deleted);
    if (counts.outdated > 0) summary["calve.outdated"] = std::to_string(counts.outdated);
  }

  Options options_;
  std::optional<KeyIndex> index_;
  std::optional<Tombstones> tombstones_;
  bool is_built_ = false;
  bool has_warned_of_deletes_ = false;
  KnownFiles known_;  // Of the last commit.
  RecentDeletes recent_;
  int64_t planned_number_ = 0;
  Planned planned_;
};

KeyedCommits::KeyedCommits(Options options) : state_(std::make_unique<State>(std::move(options))) {}
KeyedCommits::~KeyedCommits() = default;

void KeyedCommits::Prepare(const Table& table, const std::vector<FieldId>& key, FieldId order_by,
                           const std::function<bool()>& cancelled) noexcept {
  try {
    state_->Follow(table, ReadProgress(table.metadata()), key, order_by, cancelled);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the first commit does the same, and reports it.
  }
}

void KeyedCommits::ForgetIndex() { state_->ForgetIndex(); }

FileEdit KeyedCommits::Plan(Attempt& attempt, const Checkpoint& checkpoint, Progress& progress) {
  return state_->Plan(attempt, checkpoint, progress);
}

std::vector<Batch> KeyedCommits::ReadRows(const Table& table, const std::vector<FieldId>& key,
                                          const ByteStrings& keys) {
  return ReadRowsByKey(table, state_->IndexAt(table, key), keys);
}

ChangeCounts KeyedCommits::NoteCommitted(Storage& storage, const Checkpoint& checkpoint) noexcept {
  try {
    return state_->NoteCommitted(storage, checkpoint);
  } catch (const std::exception& error) {
    Log(LogLevel::kWarning, Format("unused files may have been left behind: {}", error.what()));
    return {};
  }
}

}  // namespace calve
