#include <sys/types.h>

#include <cerrno>
#include <utility>

#include "base/error.h"
#include "simulation/process.h"
#include "storage/local_storage.h"

namespace calve::simulation {

// The system calls of the product's storage that the simulation answers itself. See cmake/simulation.cmake.
int RealSync(int) asm("__real_fsync");
int Sync(int fd) asm("__wrap_fsync");
int RealUnlink(const char*) asm("__real_unlink");
int Unlink(const char* path) asm("__wrap_unlink");
ssize_t RealGetRandom(void*, size_t, unsigned) asm("__real_getrandom");
ssize_t GetRandom(void* bytes, size_t count, unsigned flags) asm("__wrap_getrandom");

int Sync(int fd) {
  Process* process = Process::Current();
  if (process == nullptr) return RealSync(fd);
  try {
    process->Before(Step::kSync, "a file or folder");
  } catch (const Error&) {
    errno = EIO;
    return -1;
  }
  process->world().disk().Sync(fd);
  return 0;
}

int Unlink(const char* path) {
  const Process* process = Process::Current();
  if (process == nullptr) return RealUnlink(path);
  return process->is_dead() ? 0 : process->world().disk().Unlink(path);
}

ssize_t GetRandom(void* bytes, size_t count, unsigned flags) {
  if (Process::Current() == nullptr) return RealGetRandom(bytes, count, flags);
  for (char& byte : std::span(static_cast<char*>(bytes), count)) {
    byte = static_cast<char>(Process::Current()->world().dice().Next());
  }
  return static_cast<ssize_t>(count);
}

namespace {

// Reading an open file is no step, since Arrow may do it on threads of its own.
class SimulatedInput final : public InputFile {
 public:
  SimulatedInput(const Disk& disk, std::string location, std::unique_ptr<InputFile> real)
      : disk_(disk), location_(std::move(location)), real_(std::move(real)) {}

  const std::string& location() const override { return location_; }
  int64_t size() const override { return real_->size(); }
  FileInfo Stat() override { return disk_.Describe(real_->Stat(), location_); }
  size_t ReadSome(int64_t offset, std::span<char> out) override { return real_->ReadSome(offset, out); }

 private:
  const Disk& disk_;
  std::string location_;
  std::unique_ptr<InputFile> real_;
};

class SimulatedOutput final : public OutputFile {
 public:
  SimulatedOutput(Process& process, std::string location, std::unique_ptr<OutputFile> real)
      : process_(process), location_(std::move(location)), real_(std::move(real)) {}

  const std::string& location() const override { return location_; }
  int64_t position() const override { return real_->position(); }

  void Write(std::string_view bytes) override {
    process_.FailIfDead();
    if (process_.world().IsDiskFull()) Fail(ErrorKind::kIo, "cannot write {}: the disk is full", location_);
    real_->Write(bytes);
  }

  void Close() override {
    process_.FailIfDead();
    real_->Close();
  }

 private:
  Process& process_;
  std::string location_;
  std::unique_ptr<OutputFile> real_;
};

class SimulatedStorage final : public Storage {
 public:
  explicit SimulatedStorage(Process& process) : process_(process), disk_(process.world().disk()) {}

  std::unique_ptr<InputFile> Open(const FileRef& file) override {
    FileRef real = file;
    real.location = Reach(Step::kRead, file.location);
    return std::make_unique<SimulatedInput>(disk_, file.location, real_->Open(real));
  }

  std::unique_ptr<OutputFile> Create(const std::string& location) override {
    return std::make_unique<SimulatedOutput>(process_, location, real_->Create(Reach(Step::kWrite, location)));
  }

  bool CreateIfAbsent(const std::string& location, std::string_view bytes) override {
    return real_->CreateIfAbsent(Reach(Step::kWrite, location), bytes);
  }

  void Replace(const std::string& location, std::string_view bytes) override {
    real_->Replace(Reach(Step::kWrite, location), bytes);
  }

  std::optional<FileInfo> Stat(const std::string& location) override {
    return real_->Stat(Reach(Step::kRead, location)).transform([&](const FileInfo& real) {
      return disk_.Describe(real, location);
    });
  }

  std::vector<FileInfo> List(const std::string& folder) override {
    std::vector<FileInfo> files = real_->List(Reach(Step::kRead, folder));
    for (FileInfo& file : files) file = disk_.Describe(file, JoinLocation(folder, FileNameOf(file.location)));
    return files;
  }

  void Delete(std::span<const std::string> locations) override {
    for (const std::string& location : locations) real_->Delete(std::array{Reach(Step::kDelete, location)});
  }

  void CreateFolder(const std::string& folder) override { real_->CreateFolder(Reach(Step::kWrite, folder)); }

  void DeleteEmptyFolders(const std::string& folder) override {
    real_->DeleteEmptyFolders(Reach(Step::kDelete, folder));
  }

  std::string Canonical(const std::string& location) override {
    return disk_.SeenPath(real_->Canonical(disk_.RealPath(location)));
  }

 private:
  std::string Reach(Step step, const std::string& location) {
    process_.Before(step, location);
    if (step == Step::kWrite) disk_.NoteWritten(location, process_.world().WallMillis());
    return disk_.RealPath(location);
  }

  Process& process_;
  Disk& disk_;
  std::shared_ptr<Storage> real_ = LocalStorage();
};

}  // namespace

std::shared_ptr<Storage> StorageOf(Process& process) { return std::make_shared<SimulatedStorage>(process); }

}  // namespace calve::simulation
