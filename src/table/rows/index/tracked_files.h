#pragma once

#include <ankerl/unordered_dense.h>

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "data/row_place.h"
#include "table/commit/live_files.h"
#include "table/scan/delete_index.h"
#include "table/scan/position_deletes.h"

namespace calve {

// A live delete file or deletion vector.
struct TrackedDeletes {
  std::shared_ptr<const ManifestEntry> entry;
  std::string scope;          // See PartitionScope().
  PositionsByPath positions;  // Read once it may apply to a tracked file. It may name files that have gone.
  int listings = 0;
};

// A live data file.
struct TrackedFile {
  ManifestEntry entry;
  std::string scope;
  PositionSet deleted;  // By position.
  uint32_t number = 0;
  int listings = 0;
};

// Whether position deletes apply to a file that they name.
bool Reaches(const TrackedDeletes& deletes, const TrackedFile& file);

// Where Follow() may find what it would otherwise read.
struct FollowAids {
  std::map<std::string, PositionsByPath> deletes;  // The contents of some delete files. Those used are moved from.
  std::shared_ptr<const TableMemory> memory;       // May be null.

  // Called from any thread before each file is read. It may throw a kUnavailable error.
  std::function<void()> before_read;
};

// The files of one snapshot and the rows that position deletes take from them. It moves from snapshot to snapshot by
// reading only the manifests and delete files that are new to it. For one thread at a time.
//
// A row that has died stays dead: a file whose rows may have come back, or whose equality deletes changed, takes a new
// number, as if it were a new file.
class TrackedFiles {
 public:
  static constexpr uint32_t kMostFiles = uint32_t{1} << 29;  // Numbers stay below this.

  // Files in which no row can pass `filter` are left out. The metrics of `key` spare files from equality deletes.
  TrackedFiles(std::vector<FieldId> key, Expression filter) : key_(std::move(key)), filter_(std::move(filter)) {}

  // A file that is listed twice is a kInvalid error. After a kUnavailable error it can follow again; after any other,
  // make a new one.
  void Follow(const Table& table, const Snapshot* snapshot, FollowAids& aids);

  bool IsLive(RowPlace place) const;
  bool is_running_out_of_numbers() const { return next_number_ > kMostFiles / 2; }
  bool has_equality_deletes() const { return !equalities_.empty(); }

  // The numbers given since MarkRead().
  const std::set<uint32_t>& unread() const { return unread_; }
  void MarkRead(uint32_t number) { unread_.erase(number); }

  size_t size() const { return files_.size(); }
  int64_t CountRows() const;  // But for equality deletes.
  const TrackedFile& at(uint32_t number) const { return *numbered_.at(number).file; }
  const TrackedFile* Find(const std::string& location) const;

  // With all its deletes, or with its equality deletes alone.
  FileTask TaskOf(uint32_t number) const;
  FileTask EqualityTaskOf(uint32_t number) const;

  // The position deletes that name the file, even those that a deletion vector hides.
  std::vector<const TrackedDeletes*> DeletesNaming(const TrackedFile& file) const;

  // The position delete files and deletion vectors of a partition.
  std::vector<const TrackedDeletes*> DeletesIn(const std::string& scope) const;

 private:
  struct Listing {
    std::vector<TrackedFile*> files;
    std::vector<TrackedDeletes*> deletes;
  };
  struct Numbered {
    TrackedFile* file = nullptr;
    std::vector<bool> deleted;  // Quicker to ask than the file's set, and empty if that is.
  };
  using Entries = std::vector<std::shared_ptr<const ManifestEntry>>;

  void FollowManifests(const Table& table, const Snapshot* snapshot, const FollowAids& aids);
  std::vector<ManifestEntry> ReadEntries(const Table& table, const ManifestFile& manifest,
                                         const FollowAids& aids) const;
  TrackedFile* List(ManifestEntry entry);
  TrackedDeletes* ListDeletes(ManifestEntry entry, Entries& changed_equalities);
  void Unlist(const Listing& listing, Entries& changed_equalities);
  void FollowEqualities(const TableMetadata& table, Entries changed);
  void ReadDeletes(const Table& table, FollowAids& aids);
  void Recount(TrackedFile& file);
  void Renumber(TrackedFile& file);
  void Delete(TrackedFile& file, const PositionSet& positions);

  std::vector<FieldId> key_;
  Expression filter_;

  std::string manifest_list_;
  std::map<std::string, Listing> manifests_;
  std::unordered_map<std::string, TrackedFile> files_;
  std::map<std::pair<FileIdentity, SequenceNumber>, TrackedDeletes> deletes_;

  ankerl::unordered_dense::map<uint32_t, Numbered> numbered_;
  uint32_t next_number_ = 1;
  std::set<uint32_t> unread_;
  std::unordered_map<std::string, int64_t> files_in_scope_;

  std::unordered_map<std::string, std::vector<const TrackedDeletes*>> deletes_by_path_;
  std::unordered_map<std::string, std::vector<const TrackedDeletes*>> deletes_by_scope_;
  std::set<TrackedDeletes*> unread_deletes_;
  std::set<std::string> to_recount_;
  Entries equalities_;
  std::shared_ptr<const DeleteIndex> equality_index_;
};

}  // namespace calve
