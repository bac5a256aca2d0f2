#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "catalog/config.h"
#include "server/guards/access.h"
#include "server/served_upkeep.h"

namespace calve {

struct ServerOptions {
  std::string host = "127.0.0.1";
  int port = 8181;  // 0 takes any that is free.
  std::string certificate_file;
  std::string key_file;
  std::optional<AccessRules> access;           // Without any, everyone may do everything, and `host` must be loopback.
  std::vector<std::string> allowed_hosts;      // More names by which clients know the server.
  std::vector<std::string> allowed_locations;  // More folders that count as the warehouse.
  int64_t most_body_bytes = int64_t{64} << 20;
  std::optional<ServedUpkeep::Options> upkeep;
};

// While it lives, serves a catalog by Iceberg's REST protocol, and the web page. Its end waits for requests under way.
class CatalogServer {
 public:
  // Options that are wrong or unsafe are a kUsage error, and an address that cannot be had is kIo.
  CatalogServer(const CatalogConfig& catalog, const ServerOptions& options, const Runtime& runtime);
  ~CatalogServer();
  CatalogServer(const CatalogServer&) = delete;
  CatalogServer& operator=(const CatalogServer&) = delete;

  // As "http://127.0.0.1:8181".
  const std::string& url() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace calve
