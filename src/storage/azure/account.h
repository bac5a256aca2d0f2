#pragma once

#include <string>

#include "storage/remote/object_store.h"

namespace calve {

// Where a container is, and how to get into it. At most one of the secrets is set.
struct AzureAccount {
  std::string name;
  std::string container;
  std::string endpoint;  // Of the Blob service, without a slash at its end.
  std::string key;       // Decoded.
  std::string sas;       // A query.
  std::string token;
  bool is_anonymous = false;
};

// From the location, the adls.* properties of PyIceberg and Iceberg Java, and the environment. Fails with kUsage.
AzureAccount ResolveAzureAccount(const StoreSettings& settings);

}  // namespace calve
