#include "server/guards/authenticator.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>

#include <array>
#include <utility>

#include "base/error.h"

namespace calve {
namespace {

constexpr std::string_view kIssuedTokenMark = "calve1";

std::string Signature(std::string_view key, std::string_view text) {
  std::array<unsigned char, 32> digest{};
  const auto* bytes = reinterpret_cast<const unsigned char*>(text.data());
  if (HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), bytes, text.size(), digest.data(), nullptr) ==
      nullptr) {
    Fail(ErrorKind::kIo, "OpenSSL cannot compute HMAC-SHA256");
  }
  return ToHex({reinterpret_cast<const char*>(digest.data()), digest.size()});
}

// In a time that tells nothing of `known`.
bool IsSameSecret(std::string_view known, std::string_view given) {
  const std::string ours = Signature(kIssuedTokenMark, known);
  const std::string theirs = Signature(kIssuedTokenMark, given);
  return CRYPTO_memcmp(ours.data(), theirs.data(), ours.size()) == 0 && !known.empty();
}

std::string SignedToken(const Client& client, int64_t expires_ms) {
  const std::string claim = Format("{}-{}-{}", kIssuedTokenMark, ToHex(client.name), expires_ms);
  return Format("{}-{}", claim, Signature(Format("{}\n{}", client.secret, client.token), claim));
}

AccessRules RulesForEveryone() { return {.clients = {{.name = "anyone", .grants = {{.right = Right::kAdmin}}}}}; }

}  // namespace

Authenticator::Authenticator(std::optional<AccessRules> rules, std::shared_ptr<Clock> clock)
    : is_open_(!rules), rules_(rules ? *std::move(rules) : RulesForEveryone()), clock_(std::move(clock)) {}

const Client* Authenticator::ByToken(std::string_view token) const {
  if (is_open_) return &rules_.clients.front();
  const std::vector<std::string> parts = Split(token, '-');
  const int64_t expires_ms = parts.size() == 4 ? ParseInteger(parts[2]).value_or(0) : 0;
  const bool may_be_issued = expires_ms > clock_->WallMillis();
  for (const Client& client : rules_.clients) {
    if (IsSameSecret(client.token, token)) return &client;
    if (may_be_issued && parts[1] == ToHex(client.name) && IsSameSecret(SignedToken(client, expires_ms), token)) {
      return &client;
    }
  }
  return nullptr;
}

const Client* Authenticator::BySecret(std::string_view name, std::string_view secret) const {
  for (const Client& client : rules_.clients) {
    if (IsSameSecret(client.secret, secret) && (name.empty() || name == client.name)) return &client;
  }
  return nullptr;
}

std::string Authenticator::IssueToken(const Client& client) const {
  return SignedToken(client, clock_->WallMillis() + Milliseconds(rules_.token_lifetime).count());
}

std::string_view CredentialsOf(std::string_view header, std::string_view scheme) {
  const size_t space = header.find(' ');
  if (space == std::string_view::npos || ToLower(header.substr(0, space)) != scheme) return {};
  return Trim(header.substr(space));
}

}  // namespace calve
