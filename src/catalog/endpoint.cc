#include "catalog/endpoint.h"

#include <arpa/inet.h>

#include <algorithm>

#include "base/text.h"

namespace calve {

bool Endpoint::is_loopback() const {
  in_addr address{};
  if (inet_pton(AF_INET, host.c_str(), &address) == 1) return ntohl(address.s_addr) >> 24 == IN_LOOPBACKNET;
  return host == "::1" || ToLower(host) == "localhost";
}

std::optional<Endpoint> ParseEndpoint(std::string_view text, int default_port) {
  const bool is_bracketed = text.starts_with('[');
  const size_t end = text.find(is_bracketed ? ']' : ':');
  if (is_bracketed && end == std::string_view::npos) return std::nullopt;
  Endpoint endpoint{.host = std::string(is_bracketed ? text.substr(1, end - 1) : text.substr(0, end)),
                    .port = default_port};
  text.remove_prefix(is_bracketed ? end + 1 : endpoint.host.size());
  const auto is_odd = [](char c) { return c <= ' ' || std::string_view("@/?#=&,").contains(c); };
  if (endpoint.host.empty() || std::ranges::any_of(endpoint.host, is_odd)) return std::nullopt;
  if (text.empty()) return endpoint;
  const int64_t port = text.starts_with(':') ? ParseInteger(text.substr(1)).value_or(0) : 0;
  if (port < 1 || port > 65'535) return std::nullopt;
  endpoint.port = static_cast<int>(port);
  return endpoint;
}

std::string ToString(const Endpoint& endpoint) {
  return Format("{}:{}", endpoint.host.contains(':') ? Format("[{}]", endpoint.host) : endpoint.host, endpoint.port);
}

}  // namespace calve
