#pragma once

#include <atomic>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "base/runtime.h"
#include "storage/descriptor.h"
#include "storage/encryption/cipher.h"

namespace calve {

// A temporary file with no name, so that not even a crash leaves it behind. Its bytes are encrypted, as they may be
// rows of an encrypted table. Thread-safe.
class SpillFile {
 public:
  // An empty `folder` is the system's temporary folder.
  SpillFile(const std::string& folder, Random& random);

  // Returns where the bytes begin.
  int64_t Append(std::string_view bytes);

  void Read(int64_t offset, std::span<char> out) const;

  int64_t size() const { return size_; }

 private:
  Descriptor file_;
  SpillCipher cipher_;
  std::atomic<int64_t> size_ = 0;
};

}  // namespace calve
