#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "storage/encryption/file_key.h"
#include "storage/storage.h"

// Iceberg's AES GCM Stream, which encrypts manifest lists, manifests, Avro data and Puffin files.
namespace calve {

int64_t EncryptedStreamLength(int64_t plain_length);

// Its position() counts plain bytes.
std::unique_ptr<OutputFile> EncryptingOutput(std::unique_ptr<OutputFile> file, FileKey key);

// Encrypts a whole file under a fresh key, and returns its key metadata.
std::string EncryptWholeFile(std::string& bytes, size_t key_bytes);

// The plain bytes of a file: decrypted if its key metadata is Iceberg's standard one, and otherwise as they are. Fails
// with kInvalid, then or on a read, if an encrypted file has been cut or altered.
std::unique_ptr<InputFile> OpenDecrypted(Storage& storage, const FileRef& file);

}  // namespace calve
