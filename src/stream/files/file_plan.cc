#include "stream/files/file_plan.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <unordered_map>
#include <utility>

#include "base/log.h"
#include "stream/files/open_file.h"
#include "stream/files/rotation_names.h"

namespace calve {
namespace {

// On a run's first pass, up to this much is read again to make sure that a file has only grown.
constexpr int64_t kMostBytesToRecheck = int64_t{256} << 20;

constexpr int kMostListings = 10;

// As app.log.1 and app.log.gz do app.log, and batch-10 does not batch-1.
bool ExtendsName(std::string_view location, std::string_view original) {
  const std::string_view name = FileNameOf(location);
  const std::string_view start = FileNameOf(original);
  return name.starts_with(start) && (name == start || std::string_view(".-_").contains(name[start.size()]));
}

FilePosition StartOf(const FilePosition& position) {
  return {.location = position.location,
          .sample_bytes = position.sample_bytes,
          .is_rotated = position.is_rotated,
          .cursor = position.cursor};
}

template <typename Stamp>
bool IsUnchanged(const FileInfo& file, const Stamp& before) {
  return file.size == before.size && file.modified_ns == before.modified_ns && file.identity == before.identity;
}

}  // namespace

class FilePlanner::Pass {
 public:
  Pass(FilePlanner& planner, PositionBook& positions)
      : planner_(planner), storage_(planner.storage_), options_(planner.options_), positions_(positions) {}

  // Matches files with positions and changes nothing. Returns the identities of the files that seem rewritten.
  std::set<uint64_t> Survey() {
    for (ListedFile& file : ListFiles(storage_, options_)) Add(std::move(file), false);
    AddRotatedNeighbours();
    for (Entry& entry : entries_) CheckInPlace(entry);
    // By identity first: it is the surer sign.
    for (Entry& entry : entries_) FollowIdentity(entry);
    for (Entry& entry : entries_) FollowName(entry);
    for (Entry& entry : entries_) FollowShortCopy(entry);
    std::set<uint64_t> rewritten;
    for (const Entry& entry : entries_) {
      if (IsRewritten(entry)) rewritten.insert(entry.file.info.identity);
    }
    return rewritten;
  }

  std::deque<FileWork> Conclude() {
    NoteFirstRotations();
    for (Entry& entry : entries_) Decide(entry);
    return Finish();
  }

 private:
  struct Entry {
    ListedFile file;
    bool is_neighbour = false;  // Not named by the source, but perhaps a file of it that was rotated away.
    std::optional<FilePosition> from;
    bool is_done = false;  // There is nothing to read in it now.

    bool is_open() const { return !from && !is_done; }
  };

  void Add(ListedFile file, bool is_neighbour) {
    if (by_location_.emplace(file.location, entries_.size()).second) {
      entries_.push_back({.file = std::move(file), .is_neighbour = is_neighbour});
    }
  }

  // A source that names app.log alone must still finish reading it as app.log.1.
  void AddRotatedNeighbours() {
    std::map<std::string, std::set<uint64_t>> folders;
    for (const Entry& entry : entries_) {
      const std::string folder = JoinLocation(ParentOf(entry.file.location), "");
      const auto near = positions_.all().lower_bound(folder);
      if (entry.file.is_in_folder || near == positions_.all().end() || !near->first.starts_with(folder)) continue;
      const FilePosition* known = positions_.Find(entry.file.location);
      folders[folder].insert(known != nullptr ? known->identity : 0);
    }
    for (const auto& [folder, identities] : folders) {
      for (const FileInfo& info : storage_.List(folder)) {
        if (info.is_folder || by_location_.contains(info.location)) continue;
        if ((info.identity != 0 && identities.contains(info.identity)) || RotatedFrom(info.location) != nullptr) {
          Add({.info = info, .location = info.location}, true);
        }
      }
    }
  }

  // The file of the source that this may be a rotation of.
  const Entry* RotatedFrom(const std::string& location) const {
    for (const std::string& name : EarlierNames(FileNameOf(location))) {
      const auto found = by_location_.find(JoinLocation(ParentOf(location), name));
      if (found != by_location_.end() && !entries_[found->second].is_neighbour) return &entries_[found->second];
    }
    return nullptr;
  }

  Match Compare(const ListedFile& file, const FilePosition& position) {
    if (IsUnchanged(file.info, position)) return Match::kContinues;
    const bool has_grown = file.info.identity == position.identity && file.info.size != position.size;
    const bool is_cheap = planner_.is_first_pass_ && position.bytes <= kMostBytesToRecheck;
    const Scrutiny scrutiny = has_grown && !is_cheap ? Scrutiny::kEnds : Scrutiny::kEverything;
    return MatchPosition(storage_, file, position, scrutiny, options_.format);
  }

  void CheckInPlace(Entry& entry) {
    const ListedFile& file = entry.file;
    const FilePosition* known = positions_.Find(file.location);
    const auto read = planner_.read_.find(file.location);
    entry.is_done = (known != nullptr && IsUnchanged(file.info, *known)) ||
                    (read != planner_.read_.end() && IsUnchanged(file.info, read->second));
    if (known != nullptr && (entry.is_done || Compare(file, *known) == Match::kContinues)) entry.from = *known;
  }

  // Whether the file that a position was recorded for is still at its location.
  bool IsInPlace(const FilePosition& position) {
    if (const auto listed = by_location_.find(position.location); listed != by_location_.end()) {
      const Entry& entry = entries_[listed->second];
      return entry.from && entry.from->location == position.location;
    }
    const std::optional<FileInfo> info = storage_.Stat(position.location);
    return info && !info->is_folder &&
           Compare({.info = *info, .location = position.location}, position) == Match::kContinues;
  }

  // Gives the entry the position of another location, if its contents go on from there.
  void Claim(Entry& entry, const FilePosition& old, bool same_file) {
    if (!entry.is_open() || old.location == entry.file.location) return;
    const Match match = Compare(entry.file, old);
    if (match == Match::kDiffers) return;
    const bool has_twin = moved_.contains(old.location) || IsInPlace(old);
    // The original is the one to read. Once that is gone, the copy takes over.
    if (has_twin) entry.is_done = same_file ? match == Match::kContinues : IsCopy(entry.file, old, match);
    if (!has_twin && match == Match::kContinues) Inherit(entry, old);
  }

  void Inherit(Entry& entry, const FilePosition& position) {
    entry.from = position;
    entry.from->is_rotated = true;
    moved_.emplace(position.location, entry.file.location);
  }

  // Of the file that `old` was recorded for, which still exists: whole, in the making, or made when that was shorter.
  bool IsCopy(const ListedFile& file, const FilePosition& old, Match match) {
    const auto moved = moved_.find(old.location);
    // batch-2 beside batch-1 is another batch.
    const bool is_sibling = moved == moved_.end() && !EarlierNames(FileNameOf(old.location)).empty();
    const bool is_telling = old.bytes >= static_cast<int64_t>(kFingerprintBytes) && !is_sibling;
    if (!is_telling && !ExtendsName(file.location, old.location)) return false;
    if (match == Match::kContinues || IsFresh(file.info)) return true;
    const std::string& original = moved == moved_.end() ? old.location : moved->second;
    return IsStartOf(storage_, file, {.info = {.location = original}, .location = original}, options_.format);
  }

  bool IsRewritten(const Entry& entry) const {
    return entry.is_open() && positions_.Find(entry.file.location) != nullptr && !moved_.contains(entry.file.location);
  }

  // A log that is copied and then truncated may be read on in between. All that the copy holds is loaded then.
  void FollowShortCopy(Entry& entry) {
    const Entry* log = entry.is_open() && !by_name_.empty() ? RotatedFrom(entry.file.location) : nullptr;
    if (log == nullptr || !IsRewritten(*log)) return;
    const FilePosition& old = *positions_.Find(log->file.location);
    if (log->file.info.identity != old.identity || Compare(entry.file, old) != Match::kTooShort ||
        !StartsWithSameLines(storage_, entry.file, old, options_.format)) {
      return;
    }
    FilePosition end = PositionAtEnd(storage_, entry.file, options_.format);
    end.location = old.location;
    end.cursor = old.cursor;
    end.is_unread = old.is_unread;
    if (end.is_unread) end.size = -1;
    Inherit(entry, end);
  }

  // Whether it may still be being written.
  bool IsFresh(const FileInfo& file) const {
    return planner_.clock_.WallMillis() - (file.modified_ns / 1'000'000) < 5000;
  }

  void IndexPositions() {
    if (std::exchange(is_indexed_, true)) return;
    for (const FilePosition& position : positions_.all() | std::views::values) {
      if (position.is_start()) continue;
      if (position.identity != 0) by_identity_.emplace(position.identity, &position);
      by_name_.emplace(FileNameOf(position.location), &position);
    }
  }

  void FollowIdentity(Entry& entry) {
    if (!entry.is_open()) return;
    IndexPositions();
    const auto [first, last] = by_identity_.equal_range(entry.file.info.identity);
    for (auto at = first; at != last; ++at) Claim(entry, *at->second, true);
  }

  void FollowName(Entry& entry) {
    if (!entry.is_open() || by_name_.empty()) return;
    const std::string_view folder = ParentOf(entry.file.location);
    for (const std::string& name : EarlierNames(FileNameOf(entry.file.location))) {
      // In its own folder; or, if only one file had that name, wherever that was.
      const FilePosition* old = positions_.Find(JoinLocation(folder, name));
      const auto [first, last] = by_name_.equal_range(name);
      if (old == nullptr && first != last && std::next(first) == last) old = first->second;
      if (old != nullptr) Claim(entry, *old, false);
    }
  }

  void NoteFirstRotations() {
    for (Entry& entry : entries_) {
      if (!entry.from) continue;
      // A neighbour that was loaded in its own right is another source's.
      entry.is_done |= entry.is_neighbour && !entry.from->is_rotated;
      const Entry* source = entry.from->is_rotated ? RotatedFrom(entry.file.location) : nullptr;
      if (source == nullptr) continue;
      int64_t& first = first_rotations_.try_emplace(source->file.location, INT64_MAX).first->second;
      first = std::min(first, entry.file.info.modified_ns);
    }
    if (std::ranges::none_of(entries_, [](const Entry& entry) { return entry.is_neighbour && entry.is_open(); }))
      return;
    // Every rotation that we knew may have been overwritten or deleted since.
    std::map<std::string, int64_t> last_known;
    for (const FilePosition& position : positions_.all() | std::views::values) {
      const Entry* source = position.is_rotated ? RotatedFrom(position.location) : nullptr;
      if (source == nullptr) continue;
      int64_t& last = last_known[source->file.location];
      last = std::max(last, position.modified_ns);
    }
    first_rotations_.merge(last_known);
  }

  void Decide(Entry& entry) {
    const ListedFile& file = entry.file;
    const bool is_link = file.info.identity != 0 && !identities_.insert(file.info.identity).second;
    if (!entry.is_open()) return;
    const FilePosition* known = positions_.Find(file.location);
    const bool is_rewritten = IsRewritten(entry);
    const Entry* source = first_rotations_.empty() ? nullptr : RotatedFrom(file.location);
    const auto first = source != nullptr ? first_rotations_.find(source->file.location) : first_rotations_.end();
    const bool is_rotation = first != first_rotations_.end();
    // A neighbour is ours if the log became it after it became one that we know: it turned over while we were away.
    if (entry.is_neighbour && (!is_rotation || file.info.modified_ns <= first->second)) return;
    // Rotation overwrites the oldest of its numbered files, which is then simply gone.
    if (is_rewritten && !is_rotation) ReportRewritten(file, *known);
    if (is_rewritten) moved_.emplace(file.location, "");
    const bool is_empty = file.info.size == 0 && options_.format.kind != FormatKind::kBinary;
    if (!is_link && !is_empty) entry.from = FilePosition{.location = file.location, .is_rotated = is_rotation};
  }

  std::deque<FileWork> Finish() {
    for (const std::string& location : moved_ | std::views::keys) positions_.Set({.location = location});
    std::deque<FileWork> work;
    for (Entry& entry : entries_) {
      if (!entry.from) continue;
      if (entry.from->location != entry.file.location) {
        entry.from->location = entry.file.location;
        entry.from->identity = entry.file.info.identity;
        positions_.Set(*entry.from);
      }
      if (entry.from->is_unread) entry.from = StartOf(*entry.from);
      if (!entry.is_done) work.push_back({.file = std::move(entry.file), .from = *std::move(entry.from)});
    }
    // Rotated files come first, oldest first.
    std::ranges::stable_sort(
        work, {}, [](const FileWork& one) { return one.from.is_rotated ? one.file.info.modified_ns : INT64_MAX; });
    return work;
  }

  void ReportRewritten(const ListedFile& file, const FilePosition& known) const {
    const std::string fact =
        Format("{} was rewritten or truncated: it no longer starts with the {} already loaded from it",
               file.info.location, FormatByteSize(known.bytes));
    if (options_.reload_rewritten) {
      Log(LogLevel::kWarning, fact + ". Loading it from its start");
      return;
    }
    Fail(ErrorKind::kInvalid,
         "{0}. Put the old contents back; or replace the table's rows with --mode overwrite; or run "
         "`{1} --file {2} --to earliest` to load it again beside the rows it gave before (--on-rewrite reload always "
         "does), or `--to latest` to load only what is added from now on",
         fact, options_.reset_command, ShellWord(file.info.location));
  }

  FilePlanner& planner_;
  Storage& storage_;
  const SourceOptions& options_;
  PositionBook& positions_;

  std::deque<Entry> entries_;
  std::unordered_map<std::string, size_t> by_location_;
  std::map<std::string, std::string> moved_;        // Locations whose position has gone, and where to.
  std::map<std::string, int64_t> first_rotations_;  // For a log, the time of its oldest rotation that we know.
  std::set<uint64_t> identities_;

  bool is_indexed_ = false;
  std::unordered_multimap<uint64_t, const FilePosition*> by_identity_;
  std::unordered_multimap<std::string_view, const FilePosition*> by_name_;
};

std::deque<FileWork> FilePlanner::Plan(PositionBook& positions) {
  // A listing takes time. One made during a rotation may show the new log and miss the old, so a second must agree.
  std::optional<Pass> pass;
  std::set<uint64_t> earlier;
  for (int listing = 0; listing < kMostListings; ++listing) {
    const std::set<uint64_t> rewritten = pass.emplace(*this, positions).Survey();
    if (rewritten.empty() || std::exchange(earlier, rewritten) == rewritten) break;
  }
  std::deque<FileWork> work = pass->Conclude();
  is_first_pass_ = false;
  return work;
}

}  // namespace calve
