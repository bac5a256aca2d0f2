#include "stream/keyed/resolver.h"

#include <ankerl/unordered_dense.h>

#include <algorithm>
#include <utility>

#include "table/rows/index/row_versions.h"

namespace calve {
namespace {

// A key's state is the place of its last row. In place of a source, that may name a recipe or nothing, and a flag says
// that the row has been deleted since.
constexpr uint32_t kRecipeFile = kNoFile - 1;
constexpr uint32_t kDeletedFlag = kNoFile + 1;
constexpr RowPlace kNoRow{.file = kNoFile};

bool IsPresent(RowPlace state) { return state.file < kNoFile; }
RowPlace LastRowOf(RowPlace state) { return {.file = state.file & ~kDeletedFlag, .row = state.row}; }

class Resolver {
 public:
  Resolver(Storage& storage, const KeyLog& log, std::span<const DataFile> files, KeyedTable table, const KeyRoom& room)
      : storage_(&storage),
        table_(table),
        is_ordered_(log.order_by != 0),
        lanes_(files, log.lanes),
        patch_lanes_(log.patch_files, log.patch_lanes, files.size()),
        touched_(room) {
    for (const DataFile& file : files) AddSource(file);
    for (const DataFile& file : log.patch_files) AddSource(file);
    touched_.Reserve(log.changes);
    if (table.last_deleted != nullptr) result_.last_deleted_key = table.last_deleted->key;
  }

  void Apply(const KeyLogPiece& piece) {
    size_t upserts = 0;
    size_t patches = 0;
    for (size_t at = 0; at < piece.kinds.size(); ++at) {
      if (at + kPrefetchDistance < piece.kinds.size()) Prefetch(piece.keys[at + kPrefetchDistance]);
      const std::string_view key = piece.keys[at];
      const std::string_view version = piece.versions[at];
      const ChangeKind kind = piece.kinds[at];
      if (kind == ChangeKind::kUpsert) {
        Upsert(key, version, lanes_(piece.places.at(upserts++)));
      } else if (kind == ChangeKind::kPatch) {
        Complete(key, version, patch_lanes_(piece.patch_places.at(patches)), piece.patches.at(patches));
        ++patches;
      } else if (kind == ChangeKind::kDelete) {
        Delete(key, version);
      } else {
        Truncate();
      }
      if (kind != ChangeKind::kDelete) result_.last_deleted_key.clear();
    }
  }

  Resolution Finish(const KeyLog& log) && {
    if (truncated_upserts_ > 0) {
      ForEachPiece(*storage_, log, [&](const KeyLogPiece& piece) {
        for (const RowPlace place : piece.places) {
          if (truncated_upserts_-- > 0) Kill(lanes_(place));
        }
      });
    }
    if (const RowPlace last = FormerRow(result_.last_deleted_key); last.file == kRecipeFile) {
      result_.last_deleted = recipes_[last.row];
    } else if (last.file != kNoFile) {
      result_.last_deleted = RowRecipe{.row = last};
    }
    for (size_t at = 0; at < recipes_.size(); ++at) {
      if (recipe_lives_[at]) result_.patched.push_back(std::move(recipes_[at]));
    }
    return std::move(result_);
  }

 private:
  void Prefetch(std::string_view key) const {
    touched_.Prefetch(key);
    if (table_.index != nullptr) table_.index->Prefetch(key);
  }

  uint32_t AddSource(const DataFile& file) {
    result_.sources.push_back(&file);
    result_.dead_rows.emplace_back();
    return static_cast<uint32_t>(result_.sources.size() - 1);
  }

  RowPlace FromIndex(RowPlace place) {
    const auto [source, is_new] = indexed_sources_.try_emplace(place.file);
    if (is_new) source->second = AddSource(table_.index->files().at(place.file).entry.file);
    return {.file = source->second, .row = place.row};
  }

  std::span<const KeyEntry> StoredRows(std::string_view key) const {
    return table_.index != nullptr ? table_.index->Find(key) : std::span<const KeyEntry>();
  }

  Tombstones::Deleted TombstoneOf(std::string_view key) const {
    return table_.tombstones != nullptr ? table_.tombstones->Find(key) : Tombstones::Deleted();
  }

  // Ends the key's present rows and returns its state before that, or nothing if the change is outdated.
  std::optional<RowPlace> Supersede(std::string_view key, std::string_view version, bool is_delete = false) {
    if (const std::optional<KeyEntry> touched = touched_.Find(key)) {
      if (is_ordered_ && IsOlderVersion(version, touched->version)) return Outdated();
      if (IsPresent(touched->place)) Kill(touched->place);
      return touched->place;
    }
    const std::span<const KeyEntry> stored = StoredRows(key);
    if (is_ordered_) {
      const auto is_newer = [&](const KeyEntry& row) { return IsOlderVersion(version, row.version); };
      if (std::ranges::any_of(stored, is_newer)) return Outdated();
      const Tombstones::Deleted deleted = TombstoneOf(key);
      if (IsOlderVersion(version, deleted.version)) return Outdated();
      // A delete often has the version of the row that it deletes, which a backfill or a retry then brings again.
      if (!is_delete && !deleted.is_own && !IsOlderVersion(deleted.version, version)) return Outdated();
    }
    RowPlace state = kNoRow;
    for (const KeyEntry& row : stored) Kill(state = FromIndex(row.place));
    return state;
  }

  std::optional<RowPlace> Outdated() {
    ++result_.counts.outdated;
    return std::nullopt;
  }

  void Kill(RowPlace row) {
    if (row.file == kRecipeFile) {
      recipe_lives_[row.row] = false;
    } else {
      result_.dead_rows[row.file].push_back(row.row);
    }
  }

  void Set(std::string_view key, std::string_view version, RowPlace before, RowPlace row) {
    ++(IsPresent(before) ? result_.counts.updated : result_.counts.inserted);
    touched_.Put(key, row, version);
  }

  void Upsert(std::string_view key, std::string_view version, RowPlace row) {
    ++upserts_;
    if (const std::optional<RowPlace> before = Supersede(key, version)) {
      Set(key, version, *before, row);
    } else {
      Kill(row);
    }
  }

  RowPlace SourceOf(RowPlace row, FieldId column) const {
    return row.file == kRecipeFile ? recipes_[row.row].SourceOf(column) : row;
  }

  void Complete(std::string_view key, std::string_view version, RowPlace row, const LoggedPatch& patch) {
    const std::optional<RowPlace> before = Supersede(key, version);
    if (!before) return;
    const RowPlace own = IsPresent(*before) ? *before : kNoRow;
    RowPlace old = own;
    if (!patch.old_key.empty() || patch.follows_delete) {
      const std::string& old_key = patch.old_key.empty() ? result_.last_deleted_key : patch.old_key;
      // A record that comes again finds that its old key has gone, and that its own row has the columns.
      if (const RowPlace former = FormerRow(old_key); former.file != kNoFile) old = former;
    }
    if (old.file == kNoFile) ++result_.unfounded_patches;
    RowRecipe recipe{.row = row};
    for (const FieldId column : patch.unchanged) {
      // Or it finds under its old key what an update that came again has made, with nothing to complete it from.
      const RowPlace source = SourceOf(old, column);
      recipe.borrowed.emplace_back(column, source.file != kNoFile ? source : SourceOf(own, column));
    }
    Set(key, version, *before, {.file = kRecipeFile, .row = static_cast<uint32_t>(recipes_.size())});
    recipes_.push_back(std::move(recipe));
    recipe_lives_.push_back(true);
  }

  void Delete(std::string_view key, std::string_view version) {
    result_.last_deleted_key = key;
    const std::optional<RowPlace> before = Supersede(key, version, /*is_delete=*/true);
    if (!before) {
      ++result_.outdated_deletes;
      return;
    }
    touched_.Put(key, {.file = before->file | kDeletedFlag, .row = before->row}, version);
    if (IsPresent(*before)) {
      ++result_.counts.deleted;
      // Only the newest are worth their memory.
      if (result_.deleted_rows.memory() > RecentDeletes::kMostBytes) result_.deleted_rows = KeyMap();
      result_.deleted_rows.Put(key, *before);
    }
    if (!is_ordered_) return;
    if (const Tombstones::Deleted known = TombstoneOf(key); known.is_own && known.version == version) return;
    result_.deleted_keys.Add(key);
    result_.deleted_versions.Add(version);
  }

  void Truncate() {
    ChangeCounts& counts = result_.counts;
    if (table_.index != nullptr) rows_before_ = table_.index->files().CountRows();
    counts.deleted = rows_before_ + counts.inserted;
    table_ = {};
    touched_.Clear();
    result_.truncates = true;
    result_.deleted_keys = result_.deleted_versions = {};
    result_.deleted_rows = KeyMap();
    recipe_lives_.assign(recipes_.size(), false);
    for (std::vector<uint32_t>& rows : result_.dead_rows) rows.clear();
    truncated_upserts_ = upserts_;
  }

  // The last row that had the key, whether it is there or has been deleted.
  RowPlace FormerRow(std::string_view key) {
    if (key.empty()) return kNoRow;
    if (const auto touched = touched_.Find(key); touched && LastRowOf(touched->place).file != kNoFile) {
      return LastRowOf(touched->place);
    }
    if (const std::span<const KeyEntry> stored = StoredRows(key); !stored.empty())
      return FromIndex(stored.back().place);
    std::optional<RecentDeletes::Row> gone;
    if (table_.recent != nullptr) gone = table_.recent->Find(key);
    if (const LastDeleted* last = table_.last_deleted; last != nullptr && last->key == key) {
      gone = {.file = &last->file, .row = last->row};
    }
    if (!gone || !storage_->Stat(gone->file->location)) return kNoRow;
    return {.file = AddSource(*gone->file), .row = gone->row};
  }

  Storage* storage_;
  KeyedTable table_;
  bool is_ordered_;
  LaneMap lanes_;
  LaneMap patch_lanes_;

  Resolution result_;
  KeyStore touched_;  // The state of each key that a change has reached.
  ankerl::unordered_dense::map<uint32_t, uint32_t> indexed_sources_;
  std::vector<RowRecipe> recipes_;
  std::vector<bool> recipe_lives_;
  int64_t rows_before_ = 0;  // Those of the table, once a truncate has counted them.
  int64_t upserts_ = 0;
  int64_t truncated_upserts_ = 0;
};

}  // namespace

Resolution Resolve(Storage& storage, const KeyLog& log, std::span<const DataFile> files, KeyedTable table,
                   const KeyRoom& room) {
  Resolver resolver(storage, log, files, table, room);
  ForEachPiece(storage, log, [&](const KeyLogPiece& piece) { resolver.Apply(piece); });
  return std::move(resolver).Finish(log);
}

}  // namespace calve
