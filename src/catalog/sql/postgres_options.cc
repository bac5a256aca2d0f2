#include <libpq-fe.h>

#include <algorithm>
#include <filesystem>
#include <memory>

#include "base/environment.h"
#include "base/error.h"
#include "base/http_client.h"
#include "catalog/sql/postgres.h"
#include "catalog/sql/server_address.h"

namespace calve {
namespace {

constexpr int kPostgresPort = 5432;

bool IsLibpqKeyword(std::string_view name) {
  const std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> all(PQconninfoParse("", nullptr), PQconninfoFree);
  for (const PQconninfoOption* option = all.get(); option != nullptr && option->keyword != nullptr; ++option) {
    if (name == option->keyword) return true;
  }
  return false;
}

// Gives the JDBC driver's options libpq's names.
void TranslateJdbcOptions(ServerAddress& address, Properties& keywords) {
  keywords["application_name"] = address.Take({"application_name", "ApplicationName"}).value_or("calve");
  if (const auto on = address.TakeFlag({"ssl"}); on.value_or(false)) keywords["sslmode"] = "verify-full";
  if (const auto schema = address.Take({"currentSchema"})) {
    std::string setting = address.Take({"options"}).value_or("") + " -c search_path=";
    for (const char c : *schema) setting += c == ' ' || c == '\\' ? std::string{'\\', c} : std::string{c};
    keywords["options"] = setting;
  }
  if (const auto type = address.Take({"targetServerType"})) {
    if (*type != "primary" && *type != "master" && *type != "any") {
      Fail(ErrorKind::kUsage, "the option targetServerType must be primary or any");
    }
    keywords["target_session_attrs"] = *type == "any" ? "any" : "read-write";
  }
  if (const auto on = address.TakeFlag({"tcpKeepAlive"})) keywords["keepalives"] = *on ? "1" : "0";
  // These tune the JDBC driver's own workings.
  address.Take({"prepareThreshold", "reWriteBatchedInserts", "stringtype"});
}

bool IsPostgresOnThisMachine(const Properties& keywords) {
  if (keywords.contains("service") || !EnvironmentVariable("PGSERVICE").empty()) return false;
  std::vector<std::string> hosts = Split(GetString(keywords, "host", EnvironmentVariable("PGHOST")), ',');
  std::ranges::copy(Split(GetString(keywords, "hostaddr", EnvironmentVariable("PGHOSTADDR")), ','),
                    std::back_inserter(hosts));
  return std::ranges::all_of(hosts, [](const std::string& host) {
    return host.empty() || host.starts_with('/') || Endpoint{.host = host}.is_loopback();
  });
}

void ChoosePostgresTls(Properties& keywords) {
  if (!keywords.contains("sslmode") && EnvironmentVariable("PGSSLMODE").empty() &&
      (keywords.contains("sslrootcert") || !IsPostgresOnThisMachine(keywords))) {
    keywords["sslmode"] = "verify-full";
  }
  // Without these, libpq would trust no one.
  std::error_code unreachable;
  if (GetString(keywords, "sslmode") == "verify-full" && !keywords.contains("sslrootcert") &&
      EnvironmentVariable("PGSSLROOTCERT").empty() &&
      !std::filesystem::exists(EnvironmentVariable("HOME") + "/.postgresql/root.crt", unreachable)) {
    keywords["sslrootcert"] = "system";
  }
  // OpenSSL's own idea of the system's authorities is where it was built.
  if (GetString(keywords, "sslrootcert") == "system" && !SystemCaFile().empty()) {
    keywords.try_emplace("sslmode", "verify-full");
    if (keywords["sslmode"] == "verify-full") keywords["sslrootcert"] = SystemCaFile();
  }
}

}  // namespace

PostgresOptions PostgresOptionsOf(const Properties& catalog) {
  using std::chrono::seconds;
  ServerAddress address(catalog, kPostgresPort);
  PostgresOptions options{.statement_timeout =
                              address.TakeTimeout("socketTimeout", seconds(1), kDatabaseStatementTimeout)};
  Properties& keywords = options.keywords;
  Milliseconds connect_timeout = kDatabaseConnectTimeout;
  for (const char* name : {"loginTimeout", "connectTimeout", "connect_timeout"}) {
    connect_timeout = address.TakeTimeout(name, seconds(1), connect_timeout);
  }
  keywords["connect_timeout"] = std::to_string(connect_timeout / seconds(1));
  TranslateJdbcOptions(address, keywords);
  for (const auto& [name, value] : address.options()) {
    if (!IsLibpqKeyword(name)) address.FailUnknownOption(name, "PostgreSQL");
    keywords[name] = value;
  }
  keywords["client_encoding"] = "UTF8";
  if (!address.database().empty()) keywords["dbname"] = address.database();

  std::vector<std::string> hosts;
  std::vector<std::string> ports;
  std::vector<std::string> shown;
  for (const Endpoint& endpoint : address.endpoints()) {
    hosts.push_back(endpoint.host);
    ports.push_back(std::to_string(endpoint.port));
    shown.push_back(ToString(endpoint));
  }
  if (hosts.empty()) {
    shown.push_back(GetString(keywords, "host", EnvironmentVariable("PGHOST")));
  } else {
    keywords["host"] = Join(hosts, ",");
    keywords.try_emplace("port", Join(ports, ","));
  }
  options.place = Format("{}/{}", Join(shown, ","), GetString(keywords, "dbname"));
  ChoosePostgresTls(keywords);
  return options;
}

}  // namespace calve
