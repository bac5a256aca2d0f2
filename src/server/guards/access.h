#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "catalog/catalog.h"

// Who may do what.
namespace calve {

// Each includes those before it.
enum class Right : uint8_t { kNone, kRead, kWrite, kAdmin };

std::string_view ToString(Right right);

// A right in a namespace and all those inside it. The empty namespace stands for the whole catalog.
struct NamespaceGrant {
  Namespace space;
  Right right = Right::kNone;
};

struct Client {
  std::string name;
  std::string token;   // To send as it is. May be empty.
  std::string secret;  // To trade for tokens that expire. May be empty.
  std::vector<NamespaceGrant> grants;

  bool Has(Right right, const Namespace& space) const;

  // Whether it has a right in the namespace, or in one inside it that it must be able to find.
  bool Sees(const Namespace& space) const;

  // A refusal unless it Has() the right.
  void Require(Right right, const Namespace& space) const;
};

struct AccessRules {
  std::vector<Client> clients;
  std::chrono::seconds token_lifetime = std::chrono::hours(1);
};

}  // namespace calve
