#include "storage/azure/account.h"

#include <algorithm>
#include <array>

#include "base/base64.h"
#include "base/environment.h"
#include "storage/properties.h"

namespace calve {
namespace {

// Credentials go to a host that only a location names if it is Microsoft's: a table can name any location.
constexpr std::array<std::string_view, 4> kAzureDomains = {".core.windows.net", ".core.chinacloudapi.cn",
                                                           ".core.usgovcloudapi.net", ".fabric.microsoft.com"};

bool IsHostName(std::string_view text) {
  return !text.empty() && text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-.") == std::string_view::npos;
}

// One place that may describe an account.
struct AccountSource {
  std::string name;
  std::string endpoint;
  std::string key;
  std::string sas;
  std::string token;

  bool has_secret() const { return !key.empty() || !sas.empty() || !token.empty(); }
};

AccountSource FromConnectionString(const std::string& text) {
  if (text.starts_with("http")) return {.endpoint = text};  // As Iceberg Java uses the property.
  StorageProperties parts = {{"defaultendpointsprotocol", "https"}};
  for (const std::string& part : Split(text, ';')) {
    if (Trim(part).empty()) continue;
    const size_t equals = part.find('=');
    if (equals == std::string::npos) Fail(ErrorKind::kUsage, "the Azure connection string must be NAME=VALUE;...");
    parts[ToLower(Trim(part.substr(0, equals)))] = Trim(part.substr(equals + 1));
  }
  if (parts.contains("usedevelopmentstorage")) {
    Fail(ErrorKind::kUsage, "give the emulator's whole connection string, not UseDevelopmentStorage");
  }
  AccountSource source{.name = parts["accountname"],
                       .endpoint = parts["blobendpoint"],
                       .key = parts["accountkey"],
                       .sas = parts["sharedaccesssignature"]};
  if (source.endpoint.empty() && parts.contains("endpointsuffix")) {
    source.endpoint =
        Format("{}://{}.blob.{}", parts["defaultendpointsprotocol"], source.name, parts["endpointsuffix"]);
  }
  return source;
}

std::string FirstVariable(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (std::string value = EnvironmentVariable(name); !value.empty()) return value;
  }
  return "";
}

// Best first. Java names an account by its host, or by its name alone.
std::array<AccountSource, 6> AccountSources(const StorageProperties& properties, const std::string& host) {
  const auto for_host = [&](std::string_view stem) {
    return FirstProperty(properties,
                         {Format("{}.{}", stem, host), Format("{}.{}", stem, host.substr(0, host.find('.')))});
  };
  return {{{.sas = for_host("adls.sas-token")},
           FromConnectionString(for_host("adls.connection-string")),
           {.name = FirstProperty(properties, {"adls.account-name", "adls.auth.shared-key.account.name"}),
            .key = FirstProperty(properties, {"adls.account-key", "adls.auth.shared-key.account.key"}),
            .sas = FirstProperty(properties, {"adls.sas-token"}),
            .token = FirstProperty(properties, {"adls.token"})},
           FromConnectionString(FirstProperty(properties, {"adls.connection-string"})),
           FromConnectionString(FirstVariable({"AZURE_STORAGE_CONNECTION_STRING"})),
           {.name = FirstVariable({"AZURE_STORAGE_ACCOUNT_NAME", "AZURE_STORAGE_ACCOUNT"}),
            .key = FirstVariable({"AZURE_STORAGE_ACCOUNT_KEY", "AZURE_STORAGE_KEY"}),
            .sas = FirstVariable({"AZURE_STORAGE_SAS_TOKEN"})}}};
}

// Empty if the properties name none.
std::string EndpointByAuthority(const StorageProperties& properties, const std::string& account) {
  std::string scheme = FirstProperty(properties, {"adls.blob-storage-scheme"});
  if (scheme.empty()) scheme = "https";
  const std::string authority = FirstProperty(properties, {"adls.blob-storage-authority"});
  if (authority.starts_with('.')) return Format("{}://{}{}", scheme, account, authority);
  if (!authority.empty()) return Format("{}://{}/{}", scheme, authority, account);
  const std::string host = FirstProperty(properties, {"adls.account-host"});
  return host.empty() ? "" : Format("{}://{}", scheme, host);
}

// The Blob service also reaches accounts that have a hierarchical namespace.
std::string EndpointByHost(std::string host, const std::string& account) {
  if (!host.contains('.')) return Format("https://{}.blob.core.windows.net", account);
  if (std::ranges::none_of(kAzureDomains, [&](std::string_view domain) { return host.ends_with(domain); })) {
    Fail(ErrorKind::kUsage, "{} is not a host of Azure. To use it, give its address in adls.connection-string",
         Quote(host));
  }
  if (const size_t service = host.find(".dfs."); service != std::string::npos) host.replace(service, 5, ".blob.");
  return "https://" + host;
}

void TakeSecret(const AccountSource& source, AzureAccount& account) {
  if (!source.sas.empty()) {
    account.sas = source.sas.substr(source.sas.starts_with('?') ? 1 : 0);
    if (std::ranges::any_of(account.sas, [](char byte) { return byte <= ' ' || byte == '#'; })) {
      Fail(ErrorKind::kUsage, "the SAS token for the account {} is not the query of a URL", Quote(account.name));
    }
  } else if (!source.key.empty()) {
    account.key = DecodeBase64(Trim(source.key)).value_or("");
    if (account.key.empty()) Fail(ErrorKind::kUsage, "the key of the account {} is not base64", Quote(account.name));
  } else {
    account.token = source.token;
  }
}

}  // namespace

AzureAccount ResolveAzureAccount(const StoreSettings& settings) {
  const size_t at = settings.authority.find('@');
  const std::string host = at == std::string::npos ? "" : ToLower(settings.authority.substr(at + 1));
  AzureAccount account{.name = host.substr(0, host.find('.')),
                       .container = settings.authority.substr(0, at),
                       .is_anonymous = FlagProperty(settings.properties, {"adls.anon"}).value_or(false)};
  const auto sources = AccountSources(settings.properties, host);
  for (const AccountSource& source : sources) {
    if (account.name.empty()) account.name = source.name;
  }
  if (account.container.empty() || !IsHostName(host.empty() ? account.name : host)) {
    Fail(ErrorKind::kUsage, "give the location as {}://CONTAINER@ACCOUNT.dfs.core.windows.net/PATH", settings.scheme);
  }
  account.endpoint = EndpointByAuthority(settings.properties, account.name);
  bool is_settled = account.is_anonymous;
  for (size_t number = 0; const AccountSource& source : sources) {
    constexpr size_t kFirstFromEnvironment = 4;
    if (number++ == kFirstFromEnvironment) is_settled = is_settled || settings.properties.contains("adls.client-id");
    if (!source.name.empty() && source.name != account.name) continue;
    if (account.endpoint.empty()) account.endpoint = source.endpoint;
    if (!is_settled && source.has_secret()) TakeSecret(source, account);
    is_settled = is_settled || source.has_secret();
  }
  if (account.endpoint.empty()) account.endpoint = EndpointByHost(host, account.name);
  while (account.endpoint.ends_with('/')) account.endpoint.pop_back();
  return account;
}

}  // namespace calve
