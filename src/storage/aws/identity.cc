#include "storage/aws/identity.h"

#include <aws/core/auth/AWSCredentialsProviderChain.h>
#include <aws/core/auth/ProfileCredentialsProvider.h>
#include <aws/core/client/DefaultRetryStrategy.h>
#include <aws/core/config/ConfigAndCredentialsCacheManager.h>
#include <aws/sts/STSClient.h>
#include <aws/sts/model/AssumeRoleRequest.h>

#include <algorithm>
#include <chrono>
#include <mutex>
#include <utility>

#include "base/environment.h"
#include "base/error.h"
#include "base/http_client.h"
#include "storage/aws/sdk.h"
#include "storage/properties.h"

namespace calve {
namespace {

std::string FirstGiven(std::initializer_list<std::string> values) {
  const auto* found = std::ranges::find_if(values, [](const std::string& value) { return !value.empty(); });
  return found == values.end() ? "" : *found;
}

// All three come from one prefix: a token belongs to its keys.
Aws::Auth::AWSCredentials KeysInProperties(const StorageProperties& properties, std::string_view service) {
  for (const std::string_view prefix : {service, std::string_view("client")}) {
    const auto own = [&](std::string_view key) { return FirstProperty(properties, {Format("{}.{}", prefix, key)}); };
    const std::string id = own("access-key-id");
    const std::string secret = own("secret-access-key");
    if (id.empty() != secret.empty()) {
      Fail(ErrorKind::kUsage, "give both {0}.access-key-id and {0}.secret-access-key, or neither", prefix);
    }
    if (!id.empty()) return {id, secret, own("session-token")};
  }
  return {};
}

Aws::STS::Model::AssumeRoleRequest RoleInProperties(const StorageProperties& properties, std::string_view service) {
  const auto get = [&](std::string_view key) { return AwsProperty(properties, service, key); };
  Aws::STS::Model::AssumeRoleRequest role;
  role.SetRoleArn(FirstGiven({get("role-arn"), get("assume-role.arn")}));
  role.SetRoleSessionName(FirstGiven({get("role-session-name"), get("assume-role.session-name"), "calve"}));
  if (const std::string id = get("assume-role.external-id"); !id.empty()) role.SetExternalId(id);
  if (const std::string text = get("assume-role.timeout-sec"); !text.empty()) {
    const int64_t seconds = ParseInteger(text).value_or(0);
    if (seconds <= 0 || seconds > INT32_MAX) {
      Fail(ErrorKind::kUsage, "client.assume-role.timeout-sec is {}; give a number of seconds", Quote(text));
    }
    role.SetDurationSeconds(static_cast<int>(seconds));
  }
  return role;
}

std::string RegionFor(const StorageProperties& properties, std::string_view service) {
  const auto get = [&](std::string_view key) { return AwsProperty(properties, service, key); };
  std::string region = FirstGiven({get("signing-region"), get("region"), get("assume-role.region"),
                                   EnvironmentVariable("AWS_REGION"), EnvironmentVariable("AWS_DEFAULT_REGION")});
  if (!region.empty()) return region;
  StartAwsSdk();
  const std::string profile = FirstGiven({get("profile-name"), Aws::Auth::GetConfigProfileName()});
  return Aws::Config::GetCachedConfigProfile(profile).GetRegion();
}

}  // namespace

std::string AwsProperty(const StorageProperties& properties, std::string_view service, std::string_view key) {
  auto found = properties.find(Format("{}.{}", service, key));
  if (found == properties.end()) found = properties.find(Format("client.{}", key));
  return found == properties.end() ? "" : found->second;
}

class AwsIdentity::Provider final : public Aws::Auth::AWSCredentialsProvider {
 public:
  Provider(const StorageProperties& properties, std::string_view service, const std::string& region)
      : service_(service),
        region_(FirstGiven({region, "us-east-1"})),
        profile_(AwsProperty(properties, service, "profile-name")),
        sts_endpoint_(AwsProperty(properties, "sts", "endpoint")),
        sts_ca_file_(FirstGiven({AwsProperty(properties, "sts", "ca-file"), AwsProperty(properties, service, "ca-file"),
                                 EnvironmentVariable("AWS_CA_BUNDLE"), SystemCaFile()})),
        keys_(KeysInProperties(properties, service)),
        role_(RoleInProperties(properties, service)) {}

  Aws::Auth::AWSCredentials GetAWSCredentials() override {
    try {
      return Current();
    } catch (const Error&) {
      return {};
    }
  }

  Aws::Auth::AWSCredentials Current() {
    const std::scoped_lock lock(mutex_);
    if (role_.GetRoleArn().empty()) return OwnKeys();
    if (std::chrono::system_clock::now() >= renew_at_) {
      try {
        AssumeRole();
      } catch (const Error&) {
        if (assumed_.IsExpiredOrEmpty()) throw;
      }
    }
    return assumed_;
  }

 private:
  Aws::Auth::AWSCredentials OwnKeys() {
    if (!keys_.IsEmpty()) return keys_;
    StartAwsSdk();
    if (!chain_ && profile_.empty()) chain_ = std::make_shared<Aws::Auth::DefaultAWSCredentialsProviderChain>();
    if (!chain_) chain_ = std::make_shared<Aws::Auth::ProfileCredentialsProvider>(profile_.c_str());
    Aws::Auth::AWSCredentials found = chain_->GetAWSCredentials();
    if (!found.IsEmpty()) return found;
    if (!profile_.empty()) Fail(ErrorKind::kIo, "the AWS profile {} gives no credentials", Quote(profile_));
    Fail(ErrorKind::kIo,
         "found no AWS credentials. Set {0}.access-key-id and {0}.secret-access-key, or AWS_ACCESS_KEY_ID and "
         "AWS_SECRET_ACCESS_KEY, or use a profile or a role",
         service_);
  }

  void AssumeRole() {
    StartAwsSdk();
    Aws::STS::STSClientConfiguration config(Aws::Client::ClientConfigurationInitValues{.shouldDisableIMDS = true});
    config.region = region_;
    if (!sts_endpoint_.empty()) config.endpointOverride = sts_endpoint_;
    config.caFile = sts_ca_file_;  // The SDK would look where its libcurl was built.
    config.allowSystemProxy = true;
    config.connectTimeoutMs = 5'000;
    config.httpRequestTimeoutMs = 30'000;
    config.retryStrategy = std::make_shared<Aws::Client::DefaultRetryStrategy>(3);
    const auto outcome = Aws::STS::STSClient(OwnKeys(), nullptr, config).AssumeRole(role_);
    if (!outcome.IsSuccess()) {
      const auto& error = outcome.GetError();
      // Only the first line: for a bad signature, the rest repeats the request with its token.
      Fail(error.ShouldRetry() ? ErrorKind::kUnavailable : ErrorKind::kIo, "cannot assume the role {}: {} {}",
           role_.GetRoleArn(), error.GetExceptionName(), error.GetMessage().substr(0, error.GetMessage().find('\n')));
    }
    const auto& given = outcome.GetResult().GetCredentials();
    assumed_ = {given.GetAccessKeyId(), given.GetSecretAccessKey(), given.GetSessionToken(), given.GetExpiration()};
    const auto now = std::chrono::system_clock::now();
    renew_at_ = now + ((given.GetExpiration().UnderlyingTimestamp() - now) / 4 * 3);
  }

  std::string service_;
  std::string region_;
  std::string profile_;
  std::string sts_endpoint_;
  std::string sts_ca_file_;
  Aws::Auth::AWSCredentials keys_;
  Aws::STS::Model::AssumeRoleRequest role_;

  std::mutex mutex_;
  std::shared_ptr<Aws::Auth::AWSCredentialsProvider> chain_;
  Aws::Auth::AWSCredentials assumed_;
  std::chrono::system_clock::time_point renew_at_;
};

AwsIdentity::AwsIdentity(const StorageProperties& properties, std::string_view service)
    : region_(RegionFor(properties, service)), provider_(std::make_shared<Provider>(properties, service, region_)) {}

AwsCredentials AwsIdentity::Credentials() const {
  const Aws::Auth::AWSCredentials keys = provider_->Current();
  return {.access_key_id = keys.GetAWSAccessKeyId(),
          .secret_access_key = keys.GetAWSSecretKey(),
          .session_token = keys.GetSessionToken()};
}

std::shared_ptr<Aws::Auth::AWSCredentialsProvider> AwsIdentity::SdkProvider() const { return provider_; }

}  // namespace calve
