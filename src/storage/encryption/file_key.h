#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace calve {

// The secret of one file: Iceberg's standard key metadata.
struct FileKey {
  std::string key;
  std::string aad_prefix;
  std::optional<int64_t> file_length;  // Once encrypted.
};

FileKey NewFileKey(size_t key_bytes);

std::string SerializeFileKey(const FileKey& key);

// Nothing for bytes of another form. Their meaning is private to their writer, and the file may well be plain.
std::optional<FileKey> ParseFileKey(std::string_view key_metadata);

}  // namespace calve
