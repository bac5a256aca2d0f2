#include <algorithm>

#include "base/error.h"
#include "base/http_client.h"
#include "catalog/hive/metastore_client.h"
#include "storage/hdfs/hadoop_user.h"

namespace calve {
namespace {

constexpr int kMetastorePort = 9083;

// In Hive's form, a bare number is seconds.
Milliseconds HiveDuration(const Properties& catalog, std::string_view key, Milliseconds fallback) {
  const std::string text = GetString(catalog, key);
  if (text.empty()) return fallback;
  const std::optional<Milliseconds> time = ParseDuration(ParseInteger(text) ? text + "s" : text);
  if (!time || *time <= Milliseconds(0) || *time > std::chrono::days(1)) {
    Fail(ErrorKind::kUsage, "the property {} must be a time such as 60s, not {}", key, Quote(text));
  }
  return *time;
}

std::vector<Endpoint> MetastoreEndpoints(const std::string& uris) {
  constexpr std::string_view kScheme = "thrift://";
  std::vector<Endpoint> endpoints;
  for (const std::string& each : Split(uris, ',')) {
    std::string_view uri = Trim(each);
    if (uri.ends_with('/')) uri.remove_suffix(1);
    const auto endpoint =
        uri.starts_with(kScheme) ? ParseEndpoint(uri.substr(kScheme.size()), kMetastorePort) : std::nullopt;
    if (!endpoint) Fail(ErrorKind::kUsage, "its `uri` must be thrift://HOST:PORT, or several of them joined by commas");
    endpoints.push_back(*endpoint);
  }
  if (endpoints.empty()) Fail(ErrorKind::kUsage, "it has no `uri`. Give one such as thrift://localhost:9083");
  return endpoints;
}

}  // namespace

MetastoreOptions MetastoreOptionsOf(const Properties& catalog) {
  for (const char* key :
       {"hive.kerberos-authentication", "hive.metastore.sasl.enabled", "hive.metastore.thrift.framed.transport.enabled",
        "hive.metastore.thrift.compact.protocol.enabled"}) {
    if (GetBoolean(catalog, key, false)) Fail(ErrorKind::kUsage, "Calve does not support {}", key);
  }
  const int64_t clients = GetInteger(catalog, "clients", 2);
  if (clients < 1) Fail(ErrorKind::kUsage, "the property clients must be at least 1, not {}", clients);
  MetastoreOptions options{.endpoints = MetastoreEndpoints(GetString(catalog, "uri")),
                           .kept_connections = static_cast<size_t>(clients),
                           .uses_tls = GetBoolean(catalog, "hive.metastore.use.SSL", false),
                           .ca_file = GetString(catalog, "hive.metastore.ca-file", SystemCaFile())};
  options.connect_timeout = HiveDuration(catalog, "hive.metastore.client.connection.timeout", options.connect_timeout);
  options.call_timeout = HiveDuration(catalog, "hive.metastore.client.socket.timeout", options.call_timeout);

  // PyIceberg's "USER:GROUP".
  const std::string ugi = GetString(catalog, "ugi");
  options.user = ugi.empty() ? DefaultHadoopUser() : ugi.substr(0, ugi.find(':'));
  if (ugi.contains(':')) options.groups = Split(ugi.substr(ugi.find(':') + 1), ',');
  return options;
}

}  // namespace calve
