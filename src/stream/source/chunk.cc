#include "stream/source/chunk.h"

#include <crc32c/crc32c.h>

namespace calve {

void Fingerprinter::Add(std::string_view bytes, int64_t lines) {
  position_.bytes += std::ssize(bytes);
  position_.lines += lines;
  position_.checksum = crc32c::Extend(position_.checksum, reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
  head_ += bytes.substr(0, kFingerprintBytes - head_.size());
  tail_ += bytes.substr(bytes.size() - std::min(bytes.size(), kFingerprintBytes));
  tail_.erase(0, tail_.size() - std::min(tail_.size(), kFingerprintBytes));
  position_.head_checksum = crc32c::Crc32c(head_);
  position_.tail_checksum = crc32c::Crc32c(tail_);
  position_.size = -1;
}

}  // namespace calve
