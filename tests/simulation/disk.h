#pragma once

#include <sys/types.h>

#include <map>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "simulation/dice.h"
#include "storage/storage.h"

namespace calve::simulation {

// A real temporary folder that knows what has been synced, so that the product's own storage code can run on it and
// then lose power. The product sees it as kRoot, the same on every run.
class Disk {
 public:
  static constexpr std::string_view kRoot = "/simulated";

  Disk();
  ~Disk();
  Disk(const Disk&) = delete;
  Disk& operator=(const Disk&) = delete;

  std::string RealPath(std::string_view location) const;
  std::string SeenPath(std::string_view real_path) const;

  // With a time and an identity that do not depend on the machine.
  FileInfo Describe(FileInfo real, std::string location) const;
  void NoteWritten(std::string_view location, int64_t wall_ms);

  // These take the place of the system's calls.
  void Sync(int fd);
  int Unlink(const std::string& path);

  // Under `folder`, most of what was not synced is undone: contents, new names and deletions.
  void LosePower(std::string_view folder, Dice& dice);

 private:
  using Entry = std::tuple<ino_t, ino_t, std::string>;  // Folder, file, name.

  // A deleted file that can still come back.
  struct Grave {
    ino_t folder = 0;
    std::string path;
    std::string kept_at;
  };

  void Undo(const std::string& folder, Dice& dice);

  std::string root_;
  std::map<std::string, int64_t, std::less<>> written_ms_;
  std::map<ino_t, off_t> synced_sizes_;
  std::set<Entry> synced_entries_;
  std::vector<Grave> graves_;
  int64_t deleted_ = 0;
};

}  // namespace calve::simulation
