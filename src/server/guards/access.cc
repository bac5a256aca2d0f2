#include "server/guards/access.h"

#include <algorithm>
#include <array>

#include "server/refusal.h"

namespace calve {
namespace {

bool IsWithin(const Namespace& inner, const Namespace& outer) {
  return inner.size() >= outer.size() && std::equal(outer.begin(), outer.end(), inner.begin());
}

}  // namespace

std::string_view ToString(Right right) {
  constexpr auto kNames = std::to_array<std::string_view>({"none", "read", "write", "admin"});
  return kNames.at(static_cast<size_t>(right));
}

bool Client::Has(Right right, const Namespace& space) const {
  return right == Right::kNone || std::ranges::any_of(grants, [&](const NamespaceGrant& grant) {
           return grant.right >= right && IsWithin(space, grant.space);
         });
}

bool Client::Sees(const Namespace& space) const {
  return std::ranges::any_of(grants, [&](const NamespaceGrant& grant) {
    return IsWithin(space, grant.space) || IsWithin(grant.space, space);
  });
}

void Client::Require(Right right, const Namespace& space) const {
  if (Has(right, space)) return;
  RefuseWith(fault::kForbidden, "the client {} needs the {} grant on the namespace {}", Quote(name), ToString(right),
             Quote(NamespaceToString(space)));
}

}  // namespace calve
