#pragma once

#include <crc32c/crc32c.h>

#include <cstring>
#include <string>
#include <string_view>
#include <utility>

#include "base/error.h"

// What the binary files of keyed streams share: a magic word with a version, arrays after their lengths in bytes, and a
// checksum. docs/formats.md describes them.
namespace calve {

class BinaryWriter {
 public:
  explicit BinaryWriter(std::string_view magic) : bytes_(magic) {}

  void Number(uint32_t number) { bytes_.append(reinterpret_cast<const char*>(&number), sizeof number); }

  template <typename Items>
  void Array(const Items& items) {
    const size_t size = items.size() * sizeof(typename Items::value_type);
    Assert(size <= UINT32_MAX, "an array of a binary file is under 4 GiB");
    Number(static_cast<uint32_t>(size));
    if (size > 0) bytes_.append(reinterpret_cast<const char*>(items.data()), size);
  }

  size_t size() const { return bytes_.size(); }

  std::string Finish() {
    Number(crc32c::Crc32c(bytes_));
    return std::move(bytes_);
  }

 private:
  std::string bytes_;
};

// Every fault is a kInvalid error that names the file.
class BinaryReader {
 public:
  BinaryReader(std::string_view bytes, std::string_view magic, std::string_view location)
      : rest_(bytes), location_(location) {
    if (!bytes.starts_with(magic)) {
      Fail(ErrorKind::kInvalid, "{} is damaged, or was written by a newer Calve", location);
    }
    Take(magic.size());
    Require(rest_.size() >= sizeof(uint32_t));
    const std::string_view body = bytes.substr(0, bytes.size() - sizeof(uint32_t));
    Require(Word(bytes.substr(body.size())) == crc32c::Crc32c(body.data(), body.size()));
    rest_.remove_suffix(sizeof(uint32_t));
  }

  bool at_end() const { return rest_.empty(); }
  uint32_t Number() { return Word(Take(sizeof(uint32_t))); }
  std::string_view Bytes() { return Take(Number()); }

  template <typename Items>
  void Array(Items& items) {
    const std::string_view bytes = Bytes();
    Require(bytes.size() % sizeof(typename Items::value_type) == 0);
    items.resize(bytes.size() / sizeof(typename Items::value_type));
    if (!bytes.empty()) std::memcpy(static_cast<void*>(items.data()), bytes.data(), bytes.size());
  }

 private:
  static uint32_t Word(std::string_view bytes) {
    uint32_t word = 0;
    std::memcpy(&word, bytes.data(), sizeof word);
    return word;
  }

  void Require(bool holds) const {
    if (!holds) Fail(ErrorKind::kInvalid, "{} is damaged: it is cut short or its checksum is wrong", location_);
  }

  std::string_view Take(size_t size) {
    Require(size <= rest_.size());
    return std::exchange(rest_, rest_.substr(size)).substr(0, size);
  }

  std::string_view rest_;
  std::string_view location_;
};

}  // namespace calve
