#include "storage/azure/entra.h"

#include <azure/core/http/curl_transport.hpp>
#include <azure/identity/client_secret_credential.hpp>
#include <azure/identity/default_azure_credential.hpp>
#include <azure/identity/managed_identity_credential.hpp>
#include <chrono>
#include <memory>

#include "base/error.h"
#include "base/http_client.h"
#include "storage/properties.h"

namespace calve {
namespace {

std::shared_ptr<Azure::Core::Credentials::TokenCredential> EntraCredential(const StorageProperties& properties) {
  Azure::Core::Http::CurlTransportOptions transport;
  transport.CAInfo = FirstProperty(properties, {"adls.ca-file"});
  if (transport.CAInfo.empty()) transport.CAInfo = SystemCaFile();
  transport.ConnectionTimeout = std::chrono::seconds(5);
  Azure::Identity::ClientSecretCredentialOptions options;
  options.Transport.Transport = std::make_shared<Azure::Core::Http::CurlTransport>(transport);
  options.Retry.MaxRetries = 2;

  const std::string tenant = FirstProperty(properties, {"adls.tenant-id"});
  const std::string client = FirstProperty(properties, {"adls.client-id"});
  const std::string secret = FirstProperty(properties, {"adls.client-secret"});
  if (secret.empty() && client.empty()) return std::make_shared<Azure::Identity::DefaultAzureCredential>(options);
  if (secret.empty() && tenant.empty()) {
    return std::make_shared<Azure::Identity::ManagedIdentityCredential>(client, options);
  }
  if (secret.empty() || tenant.empty() || client.empty()) {
    Fail(ErrorKind::kUsage, "adls.tenant-id, adls.client-id and adls.client-secret go together");
  }
  return std::make_shared<Azure::Identity::ClientSecretCredential>(tenant, client, secret, options);
}

[[noreturn]] void FailWithoutEntraToken(std::string_view cause) {
  Fail(ErrorKind::kIo, "Microsoft Entra ID gives no token, and neither adls.account-key nor adls.sas-token is set: {}",
       Trim(cause.substr(0, cause.find('\n'))));
}

}  // namespace

std::function<std::string()> EntraTokens(const StorageProperties& properties) try {
  return [credential = EntraCredential(properties)] {
    const Azure::DateTime deadline = std::chrono::system_clock::now() + std::chrono::seconds(30);
    try {
      return credential->GetToken({.Scopes = {"https://storage.azure.com/.default"}}, Azure::Core::Context(deadline))
          .Token;
    } catch (const std::exception& error) {
      FailWithoutEntraToken(error.what());
    }
  };
} catch (const Azure::Core::Credentials::AuthenticationException& error) {
  FailWithoutEntraToken(error.what());
}

}  // namespace calve
