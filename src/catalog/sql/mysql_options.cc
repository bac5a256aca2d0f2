#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/http_client.h"
#include "catalog/sql/mysql.h"
#include "catalog/sql/server_address.h"

namespace calve {
namespace {

constexpr int kMysqlPort = 3306;

// The names of MySQL's drivers, and then of MariaDB's.
MysqlTls MysqlTlsNamed(std::string_view name) {
  using enum MysqlTls;
  static const std::map<std::string, MysqlTls, std::less<>> kModes = {
      {"disabled", kDisabled},  {"preferred", kPreferred},      {"required", kRequired},
      {"verify_ca", kVerified}, {"verify_identity", kVerified}, {"disable", kDisabled},
      {"trust", kRequired},     {"verify-ca", kVerified},       {"verify-full", kVerified}};
  const auto found = kModes.find(ToLower(name));
  if (found == kModes.end()) {
    Fail(ErrorKind::kUsage, "the option sslMode must be DISABLED, PREFERRED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY");
  }
  return found->second;
}

MysqlTls TakeMysqlTls(ServerAddress& address, const MysqlOptions& options) {
  const auto mode = address.Take({"sslMode", "ssl-mode", "ssl_mode"});
  const auto is_used = address.TakeFlag({"useSSL"});
  const auto is_disabled = address.TakeFlag({"ssl_disabled"});
  const auto is_required = address.TakeFlag({"requireSSL"});
  const auto is_verified = address.TakeFlag({"verifyServerCertificate", "ssl_verify_cert", "ssl_verify_identity"});
  if (mode) return MysqlTlsNamed(*mode);
  if (!is_used.value_or(true) || is_disabled.value_or(false)) return MysqlTls::kDisabled;
  const bool is_local = !options.unix_socket.empty() || std::ranges::all_of(options.endpoints, &Endpoint::is_loopback);
  if (is_verified.value_or(!is_local || !options.ca_file.empty())) return MysqlTls::kVerified;
  return is_local && !is_required.value_or(false) ? MysqlTls::kPreferred : MysqlTls::kRequired;
}

}  // namespace

MysqlOptions MysqlOptionsOf(const Properties& catalog) {
  using std::chrono::seconds;
  ServerAddress address(catalog, kMysqlPort);
  MysqlOptions options{.endpoints = address.endpoints(),
                       .unix_socket = address.Take({"unix_socket"}).value_or(""),
                       .database = address.database(),
                       .user = address.Take({"user"}).value_or(""),
                       .password = address.Take({"password"}).value_or(""),
                       .ca_file = address.Take({"ssl_ca", "ssl-ca", "serverSslCert"}).value_or(""),
                       .certificate_file = address.Take({"ssl_cert", "ssl-cert"}).value_or(""),
                       .key_file = address.Take({"ssl_key", "ssl-key"}).value_or("")};
  if (options.database.empty()) Fail(ErrorKind::kUsage, "its `uri` names no database. End it in /DATABASE");
  if (options.endpoints.empty() || !options.unix_socket.empty()) {
    options.endpoints = {{.host = "localhost", .port = kMysqlPort}};
  }
  options.connect_timeout = address.TakeTimeout(
      "connectTimeout", Milliseconds(1), address.TakeTimeout("connect_timeout", seconds(1), kDatabaseConnectTimeout));
  options.statement_timeout = address.TakeTimeout(
      "socketTimeout", Milliseconds(1), address.TakeTimeout("read_timeout", seconds(1), kDatabaseStatementTimeout));
  options.tls = TakeMysqlTls(address, options);
  if (options.tls == MysqlTls::kVerified && options.ca_file.empty()) options.ca_file = SystemCaFile();

  // These ask other drivers for what Calve always does, or concern types that the catalog does not use.
  address.Take({"charset", "characterEncoding", "useUnicode", "autoReconnect", "allowPublicKeyRetrieval",
                "serverTimezone", "rewriteBatchedStatements"});
  if (!address.options().empty()) address.FailUnknownOption(address.options().begin()->first, "MySQL");

  std::vector<std::string> shown;
  shown.reserve(options.endpoints.size());
  for (const Endpoint& endpoint : options.endpoints) shown.push_back(ToString(endpoint));
  options.place =
      Format("{}/{}", options.unix_socket.empty() ? Join(shown, ",") : options.unix_socket, options.database);
  return options;
}

}  // namespace calve
