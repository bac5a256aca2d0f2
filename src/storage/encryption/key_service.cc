#include "storage/encryption/key_service.h"

#include "base/environment.h"
#include "base/error.h"
#include "storage/encryption/aws_kms.h"
#include "storage/encryption/cipher.h"
#include "storage/encryption/key_file.h"
#include "storage/properties.h"

namespace calve {

KeyService::WrappedKey KeyService::NewKey(const std::string& master_id, size_t bytes) {
  WrappedKey fresh{.key = SecureRandomBytes(bytes)};
  fresh.wrapped = WrapWithMaster(master_id, fresh.key);
  const std::scoped_lock lock(mutex_);
  unwrapped_[{master_id, fresh.wrapped}] = fresh.key;
  return fresh;
}

std::string KeyService::Unwrap(const std::string& master_id, const std::string& wrapped) {
  const std::scoped_lock lock(mutex_);
  if (const auto known = unwrapped_.find({master_id, wrapped}); known != unwrapped_.end()) return known->second;
  std::string key = UnwrapWithMaster(master_id, wrapped);
  unwrapped_[{master_id, wrapped}] = key;
  return key;
}

KeyService::WrappedKey KeyService::SealingKey(const std::string& master_id) {
  const std::scoped_lock lock(mutex_);
  if (!sealing_keys_.contains(master_id)) sealing_keys_.emplace(master_id, NewKey(master_id, 32));
  return sealing_keys_.at(master_id);
}

std::shared_ptr<KeyService> OpenKeyService(const StorageProperties& properties, const Runtime& runtime) {
  const std::string type = ToLower(FirstProperty(properties, {"encryption.kms-type"}));
  std::string path = FirstProperty(properties, {"encryption.key-file"});
  if (type == "aws") {
    if (!path.empty()) Fail(ErrorKind::kUsage, "encryption.key-file has no use when encryption.kms-type is aws");
    return OpenAwsKms(properties, runtime);
  }
  if (!type.empty() && type != "file") {
    Fail(ErrorKind::kUsage, "encryption.kms-type is {}, but must be file or aws", Quote(type));
  }
  if (path.empty()) path = EnvironmentVariable("CALVE_KEY_FILE");
  if (!path.empty()) return OpenKeyFile(path);
  if (type == "file") Fail(ErrorKind::kUsage, "encryption.kms-type is file, but no encryption.key-file is given");
  if (properties.contains("encryption.kms-impl")) {
    Fail(ErrorKind::kUsage, "encryption.kms-impl names a Java class. Set encryption.kms-type to file or aws");
  }
  return nullptr;
}

std::shared_ptr<KeyService> RequireKeyService(Storage& storage, const std::string& master_id) {
  if (std::shared_ptr<KeyService> keys = storage.key_service()) return keys;
  Fail(ErrorKind::kUsage,
       "the table is encrypted with the master key {}, but no key service is configured. Set CALVE_KEY_FILE, or the "
       "catalog's encryption.key-file or encryption.kms-type",
       Quote(master_id));
}

}  // namespace calve
