#pragma once

#include <string>
#include <string_view>

#include "spec/properties.h"

// What a table's properties say of its encryption.
namespace calve {

struct TableMetadata;

inline constexpr std::string_view kMasterKeyProperty = "encryption.key-id";
inline constexpr std::string_view kDataKeyLengthProperty = "encryption.data-key-length";

// Empty if the table is not encrypted.
inline std::string MasterKeyOf(const Properties& properties) { return GetString(properties, kMasterKeyProperty); }

// Fails with kInvalid unless it is 16, 24 or 32.
size_t DataKeyBytesOf(const Properties& properties);

// Those that give other files the same protection. None if the table is not encrypted.
Properties EncryptionPropertiesOf(const Properties& properties);

// As those, with the format version that they need: for a new table that will hold some of this one's records.
Properties ProtectionLike(const Properties& properties);

// Fails with kUsage if records that `source` protects would go to a table that is not encrypted.
void RequireEncryptedLike(const Properties& source, const Properties& target, std::string_view target_name);

// Fails with kInvalid if a change leaves a table that cannot be encrypted as it says, or changes its master key.
void ValidateEncryption(const TableMetadata& before, const TableMetadata& after);

}  // namespace calve
