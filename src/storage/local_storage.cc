#include "storage/local_storage.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <mutex>
#include <set>

#include "base/error.h"
#include "base/runtime.h"
#include "storage/descriptor.h"

namespace calve {
namespace {

std::string FolderOf(std::string_view path) {
  const std::string_view parent = ParentOf(path);
  return parent.empty() ? "." : std::string(parent);
}

void SyncFolder(const std::string& folder) { Descriptor(folder, O_RDONLY | O_DIRECTORY).Sync(); }

void SyncIfWritable(const std::string& folder) {
  if (access(folder.c_str(), R_OK | W_OK) == 0) SyncFolder(folder);
}

constexpr unsigned kWantedStatus = STATX_BASIC_STATS | STATX_BTIME;

int64_t Nanoseconds(statx_timestamp time) { return (time.tv_sec * 1'000'000'000) + time.tv_nsec; }

FileInfo ToFileInfo(std::string location, const struct statx& status) {
  // A deleted file's inode is soon given to another; the time of birth tells them apart.
  const uint64_t birth = (status.stx_mask & STATX_BTIME) != 0 ? Nanoseconds(status.stx_btime) : 0;
  return {.location = std::move(location),
          .size = static_cast<int64_t>(status.stx_size),
          .modified_ns = Nanoseconds(status.stx_mtime),
          .is_folder = S_ISDIR(status.stx_mode),
          .identity = birth ^ (status.stx_ino * 0x9E3779B97F4A7C15)};
}

class LocalInput final : public InputFile {
 public:
  // O_NONBLOCK keeps a named pipe from hanging the call; it means nothing for a regular file.
  explicit LocalInput(const FileRef& file)
      : location_(file.location), file_(LocalPath(location_), O_RDONLY | O_NONBLOCK) {
    const struct statx status = Status();
    if (!S_ISREG(status.stx_mode)) Fail(ErrorKind::kInvalid, "{} is not a regular file", location_);
    size_ = static_cast<int64_t>(status.stx_size);
    if (file.length && *file.length != size_) {
      Fail(ErrorKind::kInvalid, "{} is truncated or was changed: it has {} bytes, but the table records {}", location_,
           size_, *file.length);
    }
    // A file that is being published keeps its draft's name until its own is synced. Whoever sees it sooner must not
    // act on something that a power cut could take back.
    if (status.stx_nlink > 1) SyncIfWritable(FolderOf(file_.path()));
  }

  const std::string& location() const override { return location_; }
  int64_t size() const override { return size_; }
  FileInfo Stat() override { return ToFileInfo(location_, Status()); }
  size_t ReadSome(int64_t offset, std::span<char> out) override { return file_.ReadAt(offset, out); }

 private:
  struct statx Status() const {
    struct statx status{};
    if (statx(file_.fd(), "", AT_EMPTY_PATH, kWantedStatus, &status) != 0)
      FailWithErrno(errno, "inspect", file_.path());
    return status;
  }

  std::string location_;
  Descriptor file_;
  int64_t size_ = 0;
};

class LocalOutput final : public OutputFile {
 public:
  explicit LocalOutput(std::string location)
      : location_(std::move(location)), file_(LocalPath(location_), O_WRONLY | O_CREAT | O_EXCL) {}

  ~LocalOutput() override {
    if (!is_kept_) unlink(file_.path().c_str());
  }

  const std::string& location() const override { return location_; }
  int64_t position() const override { return written_ + std::ssize(buffer_); }

  void Write(std::string_view bytes) override {
    if (buffer_.size() + bytes.size() > kBufferBytes) Flush();
    if (bytes.size() > kBufferBytes) {
      WriteThrough(bytes);
    } else {
      buffer_ += bytes;
    }
  }

  void Close() override {
    SyncContents();
    SyncFolder(FolderOf(file_.path()));
    is_kept_ = true;
  }

  void set_kept(bool is_kept) { is_kept_ = is_kept; }

  void SyncContents() {
    Flush();
    file_.Sync();
  }

 private:
  static constexpr size_t kBufferBytes = size_t{64} << 10;
  static constexpr int64_t kWriteBackBytes = int64_t{4} << 20;

  void Flush() {
    WriteThrough(buffer_);
    buffer_.clear();
  }

  void WriteThrough(std::string_view bytes) {
    file_.WriteAt(written_, bytes);
    written_ += std::ssize(bytes);
    if (written_ - written_back_ < kWriteBackBytes) return;
    // Lets the disk work while we compute, so that the final sync has little left. That sync reports any failure.
    sync_file_range(file_.fd(), written_back_, written_ - written_back_, SYNC_FILE_RANGE_WRITE);
    written_back_ = written_;
  }

  std::string location_;
  Descriptor file_;
  std::string buffer_;
  int64_t written_ = 0;
  int64_t written_back_ = 0;
  bool is_kept_ = false;
};

class LocalDisk final : public Storage {
 public:
  std::unique_ptr<InputFile> Open(const FileRef& file) override { return std::make_unique<LocalInput>(file); }

  std::unique_ptr<OutputFile> Create(const std::string& location) override {
    CreateFolder(FolderOf(LocalPath(location)));
    return std::make_unique<LocalOutput>(location);
  }

  // A link, unlike a rename, refuses to overwrite, and works on every file system that is shared.
  bool CreateIfAbsent(const std::string& location, std::string_view bytes) override {
    return Publish(location, bytes, link);
  }

  void Replace(const std::string& location, std::string_view bytes) override { Publish(location, bytes, rename); }

  std::optional<FileInfo> Stat(const std::string& location) override {
    const std::string path = LocalPath(location);
    struct statx status{};
    if (statx(AT_FDCWD, path.c_str(), 0, kWantedStatus, &status) == 0) return ToFileInfo(location, status);
    if (errno == ENOENT || errno == ENOTDIR || errno == ELOOP || errno == ENAMETOOLONG) return std::nullopt;
    FailWithErrno(errno, "inspect", path);
  }

  std::vector<FileInfo> List(const std::string& folder) override {
    const std::string path = folder.empty() ? "." : LocalPath(folder);
    std::vector<FileInfo> found;
    std::error_code error;
    for (std::filesystem::directory_iterator at(path, error), end; !error && at != end; at.increment(error)) {
      std::error_code vanished;
      if (!at->is_regular_file(vanished) && !at->is_directory(vanished)) continue;
      if (auto info = Stat(JoinLocation(folder, at->path().filename().native()))) found.push_back(*std::move(info));
    }
    if (error && error.value() != ENOENT && error.value() != ENOTDIR) FailWithErrno(error.value(), "list", path);
    std::ranges::sort(found, {}, &FileInfo::location);
    return found;
  }

  void Delete(std::span<const std::string> locations) override {
    for (const std::string& location : locations) {
      const std::string path = LocalPath(location);
      if (unlink(path.c_str()) != 0 && errno != ENOENT) FailWithErrno(errno, "delete", path);
    }
  }

  void CreateFolder(const std::string& folder) override {
    const std::string path = LocalPath(folder);
    const std::string parent = FolderOf(path);
    if (parent == path) return;
    const bool exists = access(path.c_str(), F_OK) == 0;
    if (exists && IsSynced(path)) return;
    CreateFolder(parent);
    if (!exists && mkdir(path.c_str(), 0777) != 0 && errno != EEXIST) FailWithErrno(errno, "create the folder", path);
    // Also for a folder that exists: whoever made it may not have synced its name yet, or may have been killed.
    SyncIfWritable(parent);
    const std::scoped_lock lock(mutex_);
    if (synced_folders_.size() >= kMostFoldersRemembered) synced_folders_.clear();
    synced_folders_.insert(path);
  }

  void DeleteEmptyFolders(const std::string& folder) override {
    std::error_code error;
    if (std::filesystem::is_symlink(LocalPath(folder), error)) return;
    for (const FileInfo& entry : List(folder)) {
      if (entry.is_folder) DeleteEmptyFolders(entry.location);
    }
    rmdir(LocalPath(folder).c_str());
  }

  std::string Canonical(const std::string& location) override {
    std::error_code error;
    const auto absolute = std::filesystem::absolute(location.empty() ? "." : LocalPath(location), error);
    std::string path = error ? "" : std::filesystem::weakly_canonical(absolute, error).native();
    if (error) FailWithErrno(error.value(), "resolve", location);
    while (path.size() > 1 && path.ends_with('/')) path.pop_back();
    return path;
  }

 private:
  static constexpr size_t kMostFoldersRemembered = 20'000;

  bool IsSynced(const std::string& folder) {
    const std::scoped_lock lock(mutex_);
    return synced_folders_.contains(folder);
  }

  bool Publish(const std::string& location, std::string_view bytes, int (*give_name)(const char*, const char*)) {
    const std::string path = LocalPath(location);
    const std::string folder = FolderOf(path);
    CreateFolder(folder);
    LocalOutput draft(JoinLocation(folder, Format(".{}.tmp", random_->Uuid())));
    draft.Write(bytes);
    draft.SyncContents();
    if (give_name(draft.location().c_str(), path.c_str()) != 0) {
      if (errno == EEXIST) return false;
      FailWithErrno(errno, "create", path);
    }
    draft.set_kept(true);  // If the sync fails, the second link tells readers to try it.
    SyncFolder(folder);
    draft.set_kept(false);
    return true;
  }

  std::shared_ptr<Random> random_ = SystemRuntime().random;
  std::mutex mutex_;
  std::set<std::string> synced_folders_;
};

}  // namespace

std::shared_ptr<Storage> LocalStorage() { return std::make_shared<LocalDisk>(); }

std::string LocalPath(std::string_view location) {
  if (location.contains('\0')) Fail(ErrorKind::kInvalid, "the location {} holds a NUL byte", Quote(location));
  for (const std::string_view prefix : {"file://localhost/", "file:///"}) {
    if (location.starts_with(prefix)) return std::string(location.substr(prefix.size() - 1));
  }
  if (location.starts_with("file://"))
    return std::string(location.substr(7));  // PyIceberg writes file://relative/path.
  if (location.starts_with("file:")) return std::string(location.substr(5));
  const size_t scheme_end = location.find("://");
  if (scheme_end != std::string_view::npos && !location.substr(0, scheme_end).contains('/')) {
    Fail(ErrorKind::kInvalid, "cannot use {} here, where only the local disk will do and not {}://", location,
         location.substr(0, scheme_end));
  }
  return std::string(location);
}

std::string LocalLocation(std::string_view absolute_path) {
  // Engines that parse a URI would cut the path at these.
  if (absolute_path.find_first_of("?#") != std::string_view::npos) return std::string(absolute_path);
  return Format("file://{}", absolute_path);
}

}  // namespace calve
