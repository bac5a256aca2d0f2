#include "spec/properties.h"

#include <algorithm>
#include <array>

#include "base/error.h"

namespace calve {
namespace {

constexpr std::string_view kSecretMask = "***";

bool NamesASecret(std::string_view key) {
  static constexpr auto kHints = std::to_array<std::string_view>(
      {"secret",     "password",      "passwd",   "passphrase", "pwd",         "token",
       "credential", "authorization", "cookie",   "jaas",       "signature",   "connection-string",
       "access-key", "account-key",   "api-key",  "apikey",     "private-key", "key-pem",
       "sse-key",    "shared-key",    "user-info"});
  std::string name = ToLower(key);
  std::ranges::replace_if(name, [](char c) { return c == '.' || c == '_'; }, '-');
  return name == "sig" || std::ranges::any_of(kHints, [&](std::string_view hint) { return name.contains(hint); });
}

// Masks the password of scheme://user:password@host and the secrets among ?key=value parameters.
std::string MaskUriSecrets(std::string uri) {
  const size_t scheme_end = uri.find("://");
  if (scheme_end == std::string::npos) return uri;
  for (size_t start = uri.find_first_of("?&;"); start != std::string::npos;) {
    const size_t end = uri.find_first_of("&;", start + 1);
    const std::string_view parameter = std::string_view(uri).substr(0, end).substr(start + 1);
    const size_t equals = parameter.find('=');
    if (equals != std::string_view::npos && NamesASecret(parameter.substr(0, equals))) {
      uri.replace(start + equals + 2, parameter.size() - equals - 1, kSecretMask);
    }
    start = uri.find_first_of("&;", start + 1);
  }
  // Up to the last @, since people leave / and @ unescaped in passwords.
  const size_t user = scheme_end + 3;
  const size_t colon = uri.find_first_of(":/", user);
  const size_t at = uri.rfind('@');
  if (at != std::string::npos && colon < at && uri[colon] == ':') uri.replace(colon + 1, at - colon - 1, kSecretMask);
  return uri;
}

}  // namespace

std::string GetString(const Properties& properties, std::string_view key, std::string_view fallback) {
  const auto found = properties.find(key);
  return found == properties.end() ? std::string(fallback) : found->second;
}

int64_t GetInteger(const Properties& properties, std::string_view key, int64_t fallback) {
  const auto found = properties.find(key);
  if (found == properties.end()) return fallback;
  const std::optional<int64_t> number = ParseInteger(Trim(found->second));
  if (!number) Fail(ErrorKind::kInvalid, "the property {} must be a whole number, not {}", key, Quote(found->second));
  return *number;
}

bool GetBoolean(const Properties& properties, std::string_view key, bool fallback) {
  const auto found = properties.find(key);
  if (found == properties.end()) return fallback;
  const std::string word = ToLower(Trim(found->second));
  if (word != "true" && word != "false") {
    Fail(ErrorKind::kInvalid, "the property {} must be true or false, not {}", key, Quote(found->second));
  }
  return word == "true";
}

Properties Redacted(const Properties& properties) {
  Properties shown;
  for (const auto& [key, value] : properties) {
    shown.emplace(key, NamesASecret(key) ? std::string(kSecretMask) : MaskUriSecrets(value));
  }
  return shown;
}

}  // namespace calve
