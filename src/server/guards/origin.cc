#include "server/guards/origin.h"

#include <arpa/inet.h>
#include <netinet/in.h>

#include <algorithm>

#include "server/refusal.h"
#include "spec/properties.h"

namespace calve {
namespace {

// Without its port, and an IPv6 address without its brackets.
std::string NameInHostHeader(std::string_view host) {
  if (host.starts_with('[')) return std::string(host.substr(1, host.find(']') - 1));
  return ToLower(host.substr(0, host.find(':')));
}

bool IsIpAddress(const std::string& name) {
  in6_addr address{};
  return inet_pton(AF_INET, name.c_str(), &address) == 1 || inet_pton(AF_INET6, name.c_str(), &address) == 1;
}

}  // namespace

OriginGuard::OriginGuard(const std::vector<std::string>& names, bool speaks_tls) : speaks_tls_(speaks_tls) {
  for (const std::string& name : names) names_.push_back(NameInHostHeader(name));
}

void OriginGuard::CheckHost(const IncomingRequest& request) const {
  const std::string name = NameInHostHeader(GetString(request.headers, "host"));
  if (name.empty()) RefuseWith(fault::kBadRequest, "the request names no Host");
  if (IsIpAddress(name) || std::ranges::contains(names_, name)) return;
  RefuseWith(fault::kForbidden, "this server is not known as {}. If it should be, start it with --allow-host",
             Quote(name));
}

void OriginGuard::CheckOrigin(const IncomingRequest& request) const {
  const std::string host = ToLower(GetString(request.headers, "host"));
  const std::string origin = ToLower(GetString(request.headers, "origin", "https://" + host));
  // A proxy in front may be what speaks TLS.
  const bool is_ours = origin == "https://" + host || (!speaks_tls_ && origin == "http://" + host);
  const std::string site = GetString(request.headers, "sec-fetch-site", "none");
  if (is_ours && (site == "none" || site == "same-origin")) return;
  RefuseWith(fault::kForbidden, "a web page from another origin may not call this server");
}

bool IsLoopback(const std::string& host) {
  in6_addr address{};
  if (inet_pton(AF_INET6, host.c_str(), &address) == 1) return IN6_IS_ADDR_LOOPBACK(&address);
  return ToLower(host) == "localhost" || (IsIpAddress(host) && host.starts_with("127."));
}

}  // namespace calve
