#include "table/rows/index/tracked_files.h"

#include <algorithm>
#include <ranges>
#include <unordered_set>
#include <utility>

#include "base/error.h"
#include "table/commit/table_memory.h"
#include "table/scan/whole_list.h"
#include "table/snapshot_files.h"

namespace calve {
namespace {

using DeletesByName = std::unordered_map<std::string, std::vector<const TrackedDeletes*>>;

void Unlink(DeletesByName& lists, const std::string& name, const TrackedDeletes* deletes) {
  const auto list = lists.find(name);
  if (list == lists.end()) return;
  std::erase(list->second, deletes);
  if (list->second.empty()) lists.erase(list);
}

bool IsVector(const TrackedDeletes* deletes) { return deletes->entry->file.is_deletion_vector(); }

}  // namespace

bool Reaches(const TrackedDeletes& deletes, const TrackedFile& file) {
  return deletes.scope == file.scope &&
         deletes.entry->sequence_number.value_or(0) >= file.entry.sequence_number.value_or(0);
}

void TrackedFiles::Follow(const Table& table, const Snapshot* snapshot, FollowAids& aids) {
  // Not by the snapshot's id, which a transaction gives to different contents on each attempt.
  if (snapshot == nullptr || manifest_list_.empty() || snapshot->manifest_list != manifest_list_) {
    FollowManifests(table, snapshot, aids);
    manifest_list_ = snapshot != nullptr ? snapshot->manifest_list : "";
  }
  ReadDeletes(table, aids);
  for (const std::string& location : std::exchange(to_recount_, {})) {
    if (const auto file = files_.find(location); file != files_.end()) Recount(file->second);
  }
}

// All is read before anything changes. A file that only moves to another manifest is listed there before it is
// unlisted.
void TrackedFiles::FollowManifests(const Table& table, const Snapshot* snapshot, const FollowAids& aids) {
  std::vector<ManifestFile> fresh;
  std::unordered_set<std::string> current;
  if (snapshot != nullptr) {
    auto remembered = aids.memory ? aids.memory->FindList(snapshot->manifest_list) : std::nullopt;
    fresh = remembered ? *std::move(remembered) : LoadWholeManifestList(table, *snapshot);
  }
  for (const ManifestFile& manifest : fresh) {
    if (current.insert(manifest.location).second || ListedLiveFiles(manifest) == 0) continue;
    Fail(ErrorKind::kInvalid, "the table lists {} twice, so its rows cannot be changed one by one", manifest.location);
  }
  std::erase_if(fresh, [&](const ManifestFile& manifest) { return manifests_.contains(manifest.location); });
  std::vector<std::vector<ManifestEntry>> entries(fresh.size());
  table.runtime().executor->ParallelFor(fresh.size(), [&](size_t at) {
    aids.before_read();
    entries[at] = ReadEntries(table, fresh[at], aids);
  });

  Entries changed_equalities;
  for (size_t at = 0; at < fresh.size(); ++at) {
    Listing& listing = manifests_[fresh[at].location];
    for (ManifestEntry& entry : std::exchange(entries[at], {})) {
      if (entry.file.content == FileContent::kData) {
        listing.files.push_back(List(std::move(entry)));
      } else {
        listing.deletes.push_back(ListDeletes(std::move(entry), changed_equalities));
      }
    }
  }
  std::erase_if(manifests_, [&](const auto& manifest) {
    if (current.contains(manifest.first)) return false;
    Unlist(manifest.second, changed_equalities);
    return true;
  });
  for (const ManifestFile& manifest : fresh) {
    for (const TrackedFile* file : manifests_.at(manifest.location).files) {
      if (file->listings == 1) continue;
      Fail(ErrorKind::kInvalid, "the table lists {} twice, so its rows cannot be changed one by one",
           file->entry.file.location);
    }
  }
  if (!changed_equalities.empty()) FollowEqualities(table.metadata(), std::move(changed_equalities));
}

std::vector<ManifestEntry> TrackedFiles::ReadEntries(const Table& table, const ManifestFile& manifest,
                                                     const FollowAids& aids) const {
  const FileFilter filter(filter_, table.metadata().SpecById(manifest.spec_id));
  ManifestReadOptions options;
  if (manifest.content == ManifestContent::kData) options.metric_fields = key_;
  std::vector<ManifestEntry> entries;
  int64_t live = 0;
  const auto take = [&](ManifestEntry& entry) {
    if (!entry.is_live()) return;
    ++live;
    if (entry.file.content != FileContent::kData || filter.MayMatch(entry.file)) entries.push_back(std::move(entry));
  };
  if (const auto bytes = aids.memory ? aids.memory->FindManifest(manifest.location) : nullptr) {
    ReadManifest(*bytes, manifest, table.metadata(), take, options);
  } else {
    LoadManifest(table.storage(), table.metadata(), manifest, take, options);
  }
  RequireListedFiles(manifest, live);
  return entries;
}

TrackedFile* TrackedFiles::List(ManifestEntry entry) {
  if (std::cmp_greater(entry.file.record_count, UINT32_MAX)) {
    Fail(ErrorKind::kInvalid, "{} has too many rows to be indexed by key", entry.file.location);
  }
  TrackedFile& file = files_[entry.file.location];
  std::string scope = PartitionScope(entry.file);
  const bool is_new = file.listings++ == 0;
  // One that was taken out and added again has other deletes.
  const bool is_other = is_new || file.entry.sequence_number != entry.sequence_number || file.scope != scope;
  file.entry = std::move(entry);
  if (!is_other) return &file;
  if (!is_new && --files_in_scope_[file.scope] == 0) files_in_scope_.erase(file.scope);
  file.scope = std::move(scope);
  ++files_in_scope_[file.scope];
  Renumber(file);
  to_recount_.insert(file.entry.file.location);
  return &file;
}

TrackedDeletes* TrackedFiles::ListDeletes(ManifestEntry entry, Entries& changed_equalities) {
  TrackedDeletes& deletes = deletes_[{IdentityOf(entry.file), entry.sequence_number.value_or(0)}];
  if (deletes.listings++ > 0) return &deletes;
  deletes.scope = PartitionScope(entry.file);
  deletes.entry = std::make_shared<const ManifestEntry>(std::move(entry));
  if (deletes.entry->file.content == FileContent::kEqualityDeletes) {
    equalities_.push_back(deletes.entry);
    changed_equalities.push_back(deletes.entry);
  } else {
    unread_deletes_.insert(&deletes);
  }
  return &deletes;
}

void TrackedFiles::Unlist(const Listing& listing, Entries& changed_equalities) {
  for (TrackedFile* file : listing.files) {
    if (--file->listings > 0) continue;
    numbered_.erase(file->number);
    unread_.erase(file->number);
    if (--files_in_scope_[file->scope] == 0) files_in_scope_.erase(file->scope);
    files_.erase(files_.find(file->entry.file.location));
  }
  for (TrackedDeletes* deletes : listing.deletes) {
    if (--deletes->listings > 0) continue;
    if (deletes->entry->file.content == FileContent::kEqualityDeletes) {
      std::erase(equalities_, deletes->entry);
      changed_equalities.push_back(deletes->entry);
    }
    unread_deletes_.erase(deletes);
    Unlink(deletes_by_scope_, deletes->scope, deletes);
    for (const std::string& path : deletes->positions | std::views::keys) {
      Unlink(deletes_by_path_, path, deletes);
      to_recount_.insert(path);
    }
    deletes_.erase({IdentityOf(deletes->entry->file), deletes->entry->sequence_number.value_or(0)});
  }
}

void TrackedFiles::FollowEqualities(const TableMetadata& table, Entries changed) {
  equality_index_ = std::make_shared<DeleteIndex>(table, equalities_);
  const DeleteIndex changes(table, std::move(changed));
  for (TrackedFile& file : files_ | std::views::values) {
    if (!changes.For(file.entry).empty()) Renumber(file);
  }
}

void TrackedFiles::ReadDeletes(const Table& table, FollowAids& aids) {
  std::vector<TrackedDeletes*> wanted;
  for (TrackedDeletes* deletes : unread_deletes_) {
    const std::string sole(SoleDataFileOf(deletes->entry->file));
    if (sole.empty() ? files_in_scope_.contains(deletes->scope) : files_.contains(sole)) wanted.push_back(deletes);
  }
  std::ranges::sort(wanted, {}, [](const TrackedDeletes* deletes) { return IdentityOf(deletes->entry->file); });
  std::vector<PositionsByPath> contents(wanted.size());
  table.runtime().executor->ParallelFor(wanted.size(), [&](size_t at) {
    const DataFile& file = wanted[at]->entry->file;
    if (aids.deletes.contains(file.location)) return;
    aids.before_read();
    contents[at] = ReadDeletedPositions(table.storage(), file);
  });

  for (size_t at = 0; at < wanted.size(); ++at) {
    TrackedDeletes& deletes = *wanted[at];
    auto given = aids.deletes.extract(deletes.entry->file.location);
    deletes.positions = std::move(given ? given.mapped() : contents[at]);
    unread_deletes_.erase(&deletes);
    deletes_by_scope_[deletes.scope].push_back(&deletes);
    for (const auto& [path, positions] : deletes.positions) {
      std::vector<const TrackedDeletes*>& naming = deletes_by_path_[path];
      naming.push_back(&deletes);
      const auto file = files_.find(path);
      if (file == files_.end() || to_recount_.contains(path)) continue;
      if (std::ranges::any_of(naming, IsVector)) {
        to_recount_.insert(path);
      } else if (Reaches(deletes, file->second)) {
        Delete(file->second, positions);
      }
    }
  }
}

void TrackedFiles::Recount(TrackedFile& file) {
  std::vector<const TrackedDeletes*> deletes = DeletesNaming(file);
  const auto vectors = std::ranges::count_if(deletes, IsVector);
  if (vectors > 1) Fail(ErrorKind::kInvalid, "{} has two deletion vectors", file.entry.file.location);
  PositionSet all;
  for (const TrackedDeletes* one : deletes) {
    if (vectors == 0 || IsVector(one)) all.Add(one->positions.at(file.entry.file.location));
  }
  PositionSet restored = file.deleted;
  restored.Remove(all);
  if (restored.empty()) {
    all.Remove(file.deleted);
  } else {
    file.deleted = {};
    Renumber(file);
  }
  Delete(file, all);
}

void TrackedFiles::Delete(TrackedFile& file, const PositionSet& positions) {
  if (positions.empty()) return;
  constexpr int64_t kStep = int64_t{1} << 20;
  const int64_t rows = file.entry.file.record_count;
  std::vector<bool>& bits = numbered_.at(file.number).deleted;
  bits.resize(rows);
  for (int64_t begin = 0; begin < rows; begin += kStep) {
    for (const int64_t position : positions.Between(begin, std::min(rows, begin + kStep))) bits[position] = true;
  }
  file.deleted.Add(positions);
}

void TrackedFiles::Renumber(TrackedFile& file) {
  numbered_.erase(file.number);
  unread_.erase(file.number);
  Assert(next_number_ < kMostFiles, "the files have numbers left");
  file.number = next_number_++;
  numbered_[file.number].file = &file;
  unread_.insert(file.number);
  Delete(file, std::exchange(file.deleted, {}));
}

bool TrackedFiles::IsLive(RowPlace place) const {
  const auto found = numbered_.find(place.file);
  if (found == numbered_.end()) return false;
  const std::vector<bool>& deleted = found->second.deleted;
  return place.row >= deleted.size() || !deleted[place.row];
}

int64_t TrackedFiles::CountRows() const {
  int64_t rows = 0;
  for (const TrackedFile& file : files_ | std::views::values)
    rows += file.entry.file.record_count - file.deleted.size();
  return rows;
}

const TrackedFile* TrackedFiles::Find(const std::string& location) const {
  const auto file = files_.find(location);
  return file != files_.end() ? &file->second : nullptr;
}

FileTask TrackedFiles::EqualityTaskOf(uint32_t number) const {
  const ManifestEntry& entry = at(number).entry;
  return {.data = entry, .deletes = equality_index_ ? equality_index_->For(entry) : Entries()};
}

FileTask TrackedFiles::TaskOf(uint32_t number) const {
  FileTask task = EqualityTaskOf(number);
  const std::vector<const TrackedDeletes*> deletes = DeletesNaming(at(number));
  const bool has_vector = std::ranges::any_of(deletes, IsVector);
  for (const TrackedDeletes* one : deletes) {
    if (!has_vector || IsVector(one)) task.deletes.push_back(one->entry);
  }
  return task;
}

std::vector<const TrackedDeletes*> TrackedFiles::DeletesNaming(const TrackedFile& file) const {
  const auto found = deletes_by_path_.find(file.entry.file.location);
  if (found == deletes_by_path_.end()) return {};
  std::vector<const TrackedDeletes*> deletes = found->second;
  std::erase_if(deletes, [&](const TrackedDeletes* one) { return !Reaches(*one, file); });
  return deletes;
}

std::vector<const TrackedDeletes*> TrackedFiles::DeletesIn(const std::string& scope) const {
  const auto found = deletes_by_scope_.find(scope);
  return found != deletes_by_scope_.end() ? found->second : std::vector<const TrackedDeletes*>();
}

}  // namespace calve
