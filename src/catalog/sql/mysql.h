#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/runtime.h"
#include "catalog/endpoint.h"
#include "catalog/sql/connection.h"

namespace calve {

enum class MysqlTls : uint8_t { kDisabled, kPreferred, kRequired, kVerified };

struct MysqlOptions {
  std::vector<Endpoint> endpoints;
  std::string unix_socket;
  std::string database;
  std::string user;
  std::string password;
  MysqlTls tls = MysqlTls::kVerified;
  std::string ca_file;
  std::string certificate_file;
  std::string key_file;
  Milliseconds connect_timeout{};
  Milliseconds statement_timeout{};
  std::string place;
};

// From a catalog's properties. TLS is verified unless they say otherwise, or the server is on this machine.
MysqlOptions MysqlOptionsOf(const Properties& catalog);

// MySQL or MariaDB.
SqlDatabase MysqlDatabase(const MysqlOptions& options);

}  // namespace calve
