#include "storage/descriptor.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

#include "base/error.h"

namespace calve {

Descriptor::Descriptor(std::string path, int flags, int mode)
    : path_(std::move(path)), fd_(static_cast<int>(TEMP_FAILURE_RETRY(open(path_.c_str(), flags | O_CLOEXEC, mode)))) {
  if (fd_ < 0) FailWithErrno(errno, (flags & O_CREAT) != 0 ? "create" : "open", path_);
}

Descriptor::~Descriptor() { close(fd_); }

size_t Descriptor::ReadAt(int64_t offset, std::span<char> out) const {
  size_t done = 0;
  while (done < out.size()) {
    const ssize_t count = TEMP_FAILURE_RETRY(pread(fd_, out.data() + done, out.size() - done, offset + done));
    if (count < 0) FailWithErrno(errno, "read", path_);
    if (count == 0) break;
    done += count;
  }
  return done;
}

void Descriptor::WriteAt(int64_t offset, std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(pwrite(fd_, bytes.data(), bytes.size(), offset));
    if (count < 0) FailWithErrno(errno, "write", path_);
    bytes.remove_prefix(count);
    offset += count;
  }
}

void Descriptor::Sync() const {
  if (TEMP_FAILURE_RETRY(fsync(fd_)) != 0) FailWithErrno(errno, "sync", path_);
}

}  // namespace calve
