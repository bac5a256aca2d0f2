#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace calve {

// An open POSIX file, closed on destruction. Calls retry when interrupted, and every error names the path.
class Descriptor {
 public:
  // `flags` and `mode` are those of open(2).
  Descriptor(std::string path, int flags, int mode = 0666);
  ~Descriptor();
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  int fd() const { return fd_; }
  const std::string& path() const { return path_; }

  // Reads fewer bytes than asked only at the end of the file.
  size_t ReadAt(int64_t offset, std::span<char> out) const;
  void WriteAt(int64_t offset, std::string_view bytes) const;
  void Sync() const;

 private:
  std::string path_;
  int fd_;
};

}  // namespace calve
