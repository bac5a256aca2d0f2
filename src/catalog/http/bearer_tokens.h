#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/http_client.h"
#include "spec/properties.h"

namespace calve {

// OAuth2 access tokens, from the properties `token`, `credential`, `scope`, `audience`, `resource`, `oauth2-server-uri`
// and `token-exchange-enabled`. Thread-safe.
class BearerTokens {
 public:
  // `catalog` gives the time limits and authorities, and the server to ask unless the properties name another.
  BearerTokens(const Properties& properties, HttpOptions catalog, Runtime runtime);

  // Renewed shortly before it expires: with the credential if there is one, and else in exchange for itself.
  std::string Current();

  // Says that the token was refused. False if Current() can give no other.
  bool Discard(const std::string& token);

 private:
  void Fetch(const std::string& grant, const HttpHeaders& headers);
  void RenewBefore(std::optional<int64_t> lifetime_ms);

  Runtime runtime_;
  std::string path_;
  HttpClient server_;
  std::string client_id_;
  std::string client_secret_;
  std::string scope_;  // As the end of a form.

  std::mutex mutex_;
  std::string token_;
  int64_t renew_at_ms_ = INT64_MAX;
};

}  // namespace calve
