#include "catalog/sql/server_address.h"

#include <algorithm>
#include <array>

#include "base/error.h"

namespace calve {
namespace {

// These are the catalog's own, not the driver's.
constexpr auto kCatalogOptions = std::to_array<std::string_view>(
    {"schema-version", "strict-mode", "init-catalog-tables", "retryable-status-codes", "retryable_status_codes"});

[[noreturn]] void FailMalformedUri() {
  Fail(ErrorKind::kUsage,
       "its `uri` must look like postgresql://USER:PASSWORD@HOST:PORT/DATABASE or jdbc:mysql://HOST:PORT/DATABASE. "
       "Percent-encode a password's special characters, or give it as the property jdbc.password");
}

// A % that starts no escape stands for itself, as in SQLAlchemy.
std::string Unescaped(std::string_view text, bool plus_is_space = false) {
  std::string plain = DecodePercents(text, plus_is_space);
  if (plain.contains('\0')) FailMalformedUri();
  return plain;
}

}  // namespace

ServerAddress::ServerAddress(const Properties& catalog, int default_port) {
  for (const auto& [key, value] : catalog) {
    if (!key.starts_with("jdbc.") || std::ranges::contains(kCatalogOptions, key.substr(5))) continue;
    options_[key.substr(5)] = value;
  }
  const std::string uri = GetString(catalog, "uri");
  const size_t start = uri.find("://");
  if (start == std::string::npos) FailMalformedUri();
  std::string_view rest = std::string_view(uri).substr(start + 3);

  if (const size_t mark = rest.find('?'); mark != std::string_view::npos) {
    may_split_password_ = rest.substr(mark).contains('@');
    for (const std::string& option : Split(rest.substr(mark + 1), '&')) {
      if (option.empty()) continue;
      const size_t equals = option.find('=');
      if (equals == std::string::npos && option.contains('@')) FailMalformedUri();
      options_[Unescaped(option.substr(0, equals))] =
          equals == std::string::npos ? "true" : Unescaped(option.substr(equals + 1), /*plus_is_space=*/true);
    }
    rest = rest.substr(0, mark);
  }
  // Up to the last @, since people leave / and @ unescaped in passwords.
  if (const size_t at = rest.rfind('@'); at != std::string_view::npos) {
    const std::string_view user = rest.substr(0, at);
    const size_t colon = user.find(':');
    if (colon != 0 && !user.empty()) options_["user"] = Unescaped(user.substr(0, colon));
    if (colon != std::string_view::npos) options_["password"] = Unescaped(user.substr(colon + 1));
    rest.remove_prefix(at + 1);
  }
  const size_t slash = rest.find('/');
  if (slash != std::string_view::npos) database_ = Unescaped(rest.substr(slash + 1));
  ReadAuthority(rest.substr(0, slash), default_port);
}

void ServerAddress::ReadAuthority(std::string_view authority, int default_port) {
  if (authority.empty()) return;
  for (const std::string& part : Split(authority, ',')) {
    std::optional<Endpoint> endpoint = ParseEndpoint(part, default_port);
    if (!endpoint) FailMalformedUri();
    endpoints_.push_back(*std::move(endpoint));
  }
}

std::optional<std::string> ServerAddress::Take(std::initializer_list<std::string_view> names) {
  std::optional<std::string> value;
  for (const std::string_view name : names) {
    const auto found = options_.find(name);
    if (found == options_.end()) continue;
    if (!value) value = found->second;
    options_.erase(found);
  }
  return value;
}

std::optional<bool> ServerAddress::TakeFlag(std::initializer_list<std::string_view> names) {
  return Take(names).transform([&](const std::string& value) {
    const std::string word = ToLower(value);
    if (word == "true" || word == "1" || word == "yes") return true;
    if (word == "false" || word == "0" || word == "no") return false;
    Fail(ErrorKind::kUsage, "the option {} must be true or false", *names.begin());
  });
}

Milliseconds ServerAddress::TakeTimeout(std::string_view name, Milliseconds unit, Milliseconds fallback) {
  const int64_t count = ParseInteger(Take({name}).value_or("0")).value_or(-1);
  if (count < 0) Fail(ErrorKind::kUsage, "the option {} must be a whole number, and not negative", name);
  constexpr Milliseconds kLongest = std::chrono::days(1);
  return count == 0 ? fallback : std::min(count, kLongest / unit) * unit;
}

void ServerAddress::FailUnknownOption(std::string_view name, std::string_view product) const {
  if (may_split_password_) {
    Fail(ErrorKind::kUsage, "its `uri` has an option that Calve does not know for {}, or an unescaped password",
         product);
  }
  Fail(ErrorKind::kUsage, "{} is not an option that Calve knows for {}", Quote(name), product);
}

}  // namespace calve
