#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/json_reader.h"
#include "spec/manifest.h"
#include "table/table.h"

namespace calve {

enum class FileRole : uint8_t {
  kData,
  kPositionDeletes,
  kEqualityDeletes,
  kManifest,
  kManifestList,
  kStatistics,
  kNamedByProgress,  // A private file, or a stream's source.
};

struct ReachedFile {
  FileRole role = FileRole::kData;
  std::string location;
};

// Stands for a file, by its name without its folder. So no spelling of a scheme or path, and no link to a folder, can
// make one file seem two. Two files may seem one, which keeps both.
uint64_t NameKey(std::string_view location);

// The members called "location", at any depth.
std::vector<std::string> LocationsIn(const JsonView& json);

// Counts the references to every file that a table reaches. Each manifest and list is read once when it is first
// reached, and each manifest again when it no longer is, so following a table costs only as much as is written to it.
class Reachability {
 public:
  using Pace = std::function<void()>;  // May be empty.

  // Counts what `table` reaches, as well as all that is counted already. It fails if a snapshot cannot be read, unless
  // that is `dispensable`.
  void Add(const Table& table, const Pace& pace, const std::function<bool(const Snapshot&)>& dispensable = {});

  // Forgets what only versions other than `table` reach, and returns those files. All of `table` must have been added.
  std::vector<ReachedFile> KeepOnly(const Table& table, const Pace& pace);

  // Counts what `table` reaches and no more.
  void Follow(const Table& table, const Pace& pace, const std::function<bool(const Snapshot&)>& dispensable = {});

  bool Reaches(std::string_view location) const { return counts_.contains(NameKey(location)); }

 private:
  struct HeldManifest {
    ManifestFile file;
    int64_t lists = 0;
  };
  struct HeldSnapshot {
    std::vector<ReachedFile> files;  // Its list, and what its progress names.
    std::vector<HeldManifest*> manifests;
  };

  void Hold(const Table& table, const Snapshot& snapshot, const Pace& pace);
  void Release(const Table& table, const ManifestFile& manifest, std::vector<ReachedFile>& released);
  void Release(ReachedFile file, std::vector<ReachedFile>& released);

  std::unordered_map<uint64_t, int64_t> counts_;
  std::unordered_map<std::string, HeldManifest> manifests_;
  std::unordered_map<std::string, HeldSnapshot> snapshots_;
  std::map<std::string, FileRole> table_files_;  // What the metadata names outside its snapshots.
  bool overcounts_ = false;                      // Some references could not be taken back; the next Add() starts anew.
};

}  // namespace calve
