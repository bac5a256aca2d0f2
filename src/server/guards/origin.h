#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/listener/http_listener.h"

namespace calve {

// Keeps other sites' pages from using a visitor's browser to call the server.
class OriginGuard {
 public:
  // `names` are those by which the server is known, besides localhost and any address.
  OriginGuard(const std::vector<std::string>& names, bool speaks_tls);

  // Refuses a name that is not ours, which is what a page sends once its own name has been pointed at this address.
  void CheckHost(const IncomingRequest& request) const;

  // Refuses what a browser sends for a page of another origin.
  void CheckOrigin(const IncomingRequest& request) const;

 private:
  std::vector<std::string> names_ = {"localhost"};
  bool speaks_tls_;
};

// Whether only this machine can reach an address to listen on.
bool IsLoopback(const std::string& host);

}  // namespace calve
