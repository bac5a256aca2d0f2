#pragma once

#include <string>
#include <string_view>

#include "storage/storage.h"

// Encryption for what Calve keeps of an encrypted table outside Iceberg's own files. Sealed bytes carry their wrapped
// key, so the master key alone opens them, even before the table exists. docs/formats.md has the layout.
namespace calve {

// With an empty `master_id`, for a table that is not encrypted, the bytes stay as they are.
std::string SealBytes(Storage& storage, const std::string& master_id, std::string bytes);

// Bytes that are not sealed stay as they are. Fails with kInvalid, naming `place`, if they were cut or altered.
std::string UnsealBytes(Storage& storage, std::string bytes, std::string_view place);

// What a crash, or a writer still at work, leaves of sealed bytes.
bool IsTornSeal(std::string_view bytes);

inline std::string ReadUnsealed(Storage& storage, const FileRef& file) {
  return UnsealBytes(storage, storage.ReadFile(file), file.location);
}

}  // namespace calve
