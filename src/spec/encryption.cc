#include "spec/encryption.h"

#include "base/error.h"
#include "spec/table_metadata.h"

namespace calve {

size_t DataKeyBytesOf(const Properties& properties) {
  const int64_t bytes = GetInteger(properties, kDataKeyLengthProperty, 16);
  if (bytes == 16 || bytes == 24 || bytes == 32) return bytes;
  Fail(ErrorKind::kInvalid, "{} is {}, but must be 16, 24 or 32", kDataKeyLengthProperty, bytes);
}

Properties EncryptionPropertiesOf(const Properties& properties) {
  if (MasterKeyOf(properties).empty()) return {};
  return {{std::string(kMasterKeyProperty), MasterKeyOf(properties)},
          {std::string(kDataKeyLengthProperty), std::to_string(DataKeyBytesOf(properties))}};
}

Properties ProtectionLike(const Properties& properties) {
  Properties like = EncryptionPropertiesOf(properties);
  if (!like.empty()) like.emplace("format-version", "3");
  return like;
}

void RequireEncryptedLike(const Properties& source, const Properties& target, std::string_view target_name) {
  if (MasterKeyOf(source).empty() || !MasterKeyOf(target).empty()) return;
  Fail(ErrorKind::kUsage, "{} would get records that are to be encrypted, but it is not encrypted. Rename or drop it",
       target_name);
}

void ValidateEncryption(const TableMetadata& before, const TableMetadata& after) {
  const std::string master_id = MasterKeyOf(after.properties);
  const bool drops_idle_key = master_id.empty() && before.format_version < 3;  // Another writer let it be set.
  if (!before.location.empty() && master_id != MasterKeyOf(before.properties) && !drops_idle_key) {
    Fail(ErrorKind::kInvalid, "{} is fixed when a table is created. Copy the rows to a new table", kMasterKeyProperty);
  }
  for (const auto& [key, value] : after.properties) {
    const auto old = before.properties.find(key);
    if (old != before.properties.end() && old->second == value) continue;
    if (key == kMasterKeyProperty && Trim(value).empty()) Fail(ErrorKind::kInvalid, "{} cannot be empty", key);
    if (key == kDataKeyLengthProperty) {
      DataKeyBytesOf(after.properties);
      if (master_id.empty()) Fail(ErrorKind::kInvalid, "{} has no use without {}", key, kMasterKeyProperty);
    }
    if (!master_id.empty() && key.ends_with(".format.default") && ToLower(value) == "orc") {
      Fail(ErrorKind::kInvalid, "{} cannot be orc on an encrypted table. Use parquet or avro", key);
    }
  }
  if (!master_id.empty() && after.format_version < 3) {
    Fail(ErrorKind::kInvalid, "{} needs a table of format version 3. Set the property format-version=3",
         kMasterKeyProperty);
  }
}

}  // namespace calve
