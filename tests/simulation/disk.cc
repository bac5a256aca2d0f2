#include "simulation/disk.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <memory>

#include "base/error.h"
#include "storage/local_storage.h"

namespace calve::simulation {
namespace {

namespace fs = std::filesystem;

ino_t InodeOf(const std::string& path) {
  struct stat status{};
  return lstat(path.c_str(), &status) == 0 ? status.st_ino : 0;
}

}  // namespace

Disk::Disk() {
  root_ = fs::canonical(fs::is_directory("/dev/shm") ? "/dev/shm" : fs::temp_directory_path()) / "calve-XXXXXX";
  if (mkdtemp(root_.data()) == nullptr) FailWithErrno(errno, "create", root_);
  fs::create_directory(root_ + "/graves");
}

Disk::~Disk() {
  std::error_code ignored;
  fs::remove_all(root_, ignored);
}

std::string Disk::RealPath(std::string_view location) const {
  const std::string path = LocalPath(location);
  return path.starts_with(kRoot) ? root_ + path : root_ + "/elsewhere/" + path;
}

std::string Disk::SeenPath(std::string_view real_path) const {
  real_path.remove_prefix(root_.size());
  if (real_path.starts_with("/elsewhere")) real_path.remove_prefix(std::string_view("/elsewhere").size());
  return real_path.empty() ? "/" : std::string(real_path);
}

FileInfo Disk::Describe(FileInfo real, std::string location) const {
  const std::string path = LocalPath(location);
  const auto written = written_ms_.find(path);
  real.modified_ns = written != written_ms_.end() ? written->second * 1'000'000 : 0;
  real.identity = std::hash<std::string>()(path);
  if (real.is_folder) real.size = 0;
  real.location = std::move(location);
  return real;
}

void Disk::NoteWritten(std::string_view location, int64_t wall_ms) { written_ms_[LocalPath(location)] = wall_ms; }

void Disk::Sync(int fd) {
  struct stat status{};
  Assert(fstat(fd, &status) == 0, "a synced file is open");
  if (!S_ISDIR(status.st_mode)) {
    synced_sizes_[status.st_ino] = status.st_size;
    return;
  }
  std::erase_if(graves_, [&](const Grave& grave) { return grave.folder == status.st_ino; });
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(fdopendir(dup(fd)), closedir);
  while (const dirent* entry = readdir(folder.get()))
    synced_entries_.emplace(status.st_ino, entry->d_ino, entry->d_name);
}

int Disk::Unlink(const std::string& path) {
  // A grave would count as one of the file's links.
  std::error_code missing;
  if (fs::hard_link_count(path, missing) != 1) return unlinkat(AT_FDCWD, path.c_str(), 0);
  Grave grave{.folder = InodeOf(std::string(ParentOf(path))),
              .path = path,
              .kept_at = Format("{}/graves/{}", root_, ++deleted_)};
  if (std::rename(path.c_str(), grave.kept_at.c_str()) != 0) return -1;
  graves_.push_back(std::move(grave));
  return 0;
}

void Disk::LosePower(std::string_view folder, Dice& dice) {
  for (const Grave& grave : std::exchange(graves_, {})) {
    std::error_code taken;
    if (dice.OneIn(2)) fs::create_hard_link(grave.kept_at, grave.path, taken);
    fs::remove(grave.kept_at);
  }
  if (fs::exists(RealPath(folder))) Undo(RealPath(folder), dice);
}

void Disk::Undo(const std::string& folder, Dice& dice) {
  std::vector<fs::path> paths(fs::directory_iterator(folder), {});
  std::ranges::sort(paths);
  for (const fs::path& path : paths) {
    const bool is_new = synced_entries_.emplace(InodeOf(folder), InodeOf(path), path.filename()).second;
    if (is_new && !dice.OneIn(3)) {
      fs::remove_all(path);
    } else if (fs::is_directory(path)) {
      Undo(path, dice);
    } else {
      off_t& kept = synced_sizes_[InodeOf(path)];
      kept += (static_cast<off_t>(fs::file_size(path)) - kept) * dice.Below(3) / 2;
      fs::resize_file(path, kept);
    }
  }
}

}  // namespace calve::simulation
