#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace calve {

struct Endpoint {
  std::string host;
  int port = 0;

  bool is_loopback() const;
};

// "HOST", "HOST:PORT" or "[IPV6]:PORT". Nothing if it is malformed.
std::optional<Endpoint> ParseEndpoint(std::string_view text, int default_port);
std::string ToString(const Endpoint& endpoint);

}  // namespace calve
