#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "catalog/catalog.h"
#include "spec/manifest.h"

namespace calve {

// What the copies of one Table handle share, so that none reads again what another has just read or written. It is
// bounded and only ever saves work. Thread-safe.
class TableMemory {
 public:
  // The version that any of them saw last.
  std::optional<TableVersion> latest() const;
  void RememberVersion(TableVersion version);

  // The last few manifest lists that were written.
  std::optional<std::vector<ManifestFile>> FindList(const std::string& location) const;
  void RememberList(std::string location, std::vector<ManifestFile> manifests);

  // The bytes of small manifests that were written, for as long as the newest list names them. Null if not there.
  std::shared_ptr<const std::string> FindManifest(const std::string& location) const;
  void RememberManifest(std::string location, std::string bytes);

  // True the first time for a location. Merging leaves such a manifest alone from then on.
  bool MarkUnmergeable(const std::string& location);
  bool IsUnmergeable(const std::string& location) const;

  // Lets commits through the copies go one by one, in order of arrival, so that a busy stream cannot starve its upkeep.
  // It is a courtesy, as the catalog decides races: a thread that has waited long, or has the turn already, goes ahead.
  class Turn {
   public:
    explicit Turn(std::shared_ptr<TableMemory> memory);
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn();

   private:
    std::shared_ptr<TableMemory> memory_;  // Null if the thread was in line already.
  };

 private:
  mutable std::mutex mutex_;
  std::optional<TableVersion> latest_;
  std::deque<std::pair<std::string, std::vector<ManifestFile>>> lists_;
  std::map<std::string, std::shared_ptr<const std::string>, std::less<>> manifests_;
  size_t manifest_bytes_ = 0;
  std::set<std::string> unmergeable_;
  std::deque<std::thread::id> line_;
  std::condition_variable line_moved_;
};

}  // namespace calve
