#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/runtime.h"
#include "server/guards/access.h"

namespace calve {

// Tells which client a token or a secret belongs to. Thread-safe.
//
// A token that it issues is signed with its client's own secrets. So it needs no memory, holds across restarts and on
// other servers with the same rules, and ends when those secrets change.
class Authenticator {
 public:
  // Without rules, everyone is one client that may do everything.
  Authenticator(std::optional<AccessRules> rules, std::shared_ptr<Clock> clock);

  bool is_open() const { return is_open_; }
  const AccessRules& rules() const { return rules_; }

  // Each is null if it is no client's. An empty `name` stands for any.
  const Client* ByToken(std::string_view token) const;
  const Client* BySecret(std::string_view name, std::string_view secret) const;

  std::string IssueToken(const Client& client) const;

 private:
  bool is_open_;
  AccessRules rules_;
  std::shared_ptr<Clock> clock_;
};

// What follows the scheme, such as "bearer", in an Authorization header. Empty for another scheme.
std::string_view CredentialsOf(std::string_view header, std::string_view scheme);

}  // namespace calve
