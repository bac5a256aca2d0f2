#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "storage/open_storage.h"

namespace Aws::Auth {  // NOLINT(readability-identifier-naming): the SDK's.
class AWSCredentialsProvider;
}

namespace calve {

struct AwsCredentials {
  std::string access_key_id;
  std::string secret_access_key;
  std::string session_token;
};

// The property "<service>.<key>", or else "client.<key>", or else "".
std::string AwsProperty(const StorageProperties& properties, std::string_view service, std::string_view key);

// Who we are to one service of AWS, such as "s3", "glue", "kms" or "rest". Thread-safe.
//
// The keys are `access-key-id`, `secret-access-key` and `session-token`; without them, those of `profile-name`; without
// that, what the SDK's usual chain finds. With `role-arn` or `client.assume-role.arn` they serve to assume that role,
// through `sts.endpoint` if it is set.
class AwsIdentity {
 public:
  // Asks no server. Half a pair of keys is a kUsage error.
  AwsIdentity(const StorageProperties& properties, std::string_view service);

  // From `region`, the environment or the profile. Empty if none says.
  const std::string& region() const { return region_; }

  // Renewed before they expire. A kIo error if there are none, or the role is refused.
  AwsCredentials Credentials() const;

  // The same for a client of the SDK. It gives empty keys where Credentials() fails, so call that first for the cause.
  std::shared_ptr<Aws::Auth::AWSCredentialsProvider> SdkProvider() const;

 private:
  class Provider;

  std::string region_;
  std::shared_ptr<Provider> provider_;
};

}  // namespace calve
