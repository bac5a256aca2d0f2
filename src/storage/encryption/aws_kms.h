#pragma once

#include <memory>

#include "storage/encryption/key_service.h"

namespace calve {

// Master keys in AWS KMS, by id, ARN or alias. It takes the properties that Iceberg Java's client takes.
std::shared_ptr<KeyService> OpenAwsKms(const StorageProperties& properties, const Runtime& runtime);

}  // namespace calve
