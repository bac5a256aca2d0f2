#include "catalog/http/bearer_tokens.h"

#include <algorithm>
#include <utility>

#include "base/base64.h"
#include "base/error.h"
#include "base/json_reader.h"
#include "catalog/http/reply.h"

namespace calve {
namespace {

constexpr int64_t kLongestLifetimeSeconds = int64_t{1} << 40;

// Leaves the path in `path`, since the client's base URL can have no query and loses a last slash.
HttpOptions TokenServerOptions(const Properties& properties, HttpOptions options, std::string& path) {
  const std::string uri = GetString(properties, "oauth2-server-uri", "/v1/oauth/tokens");
  if (const size_t scheme_end = uri.find("://"); scheme_end != std::string::npos) {
    const size_t host_end = std::min(uri.find('/', scheme_end + 3), uri.size());
    options.base_url = uri.substr(0, host_end);
    path = uri.substr(host_end);
  } else {
    path = uri;
  }
  if (!path.starts_with('/')) path.insert(0, "/");
  options.basic_auth.clear();
  return options;
}

// Nothing unless the token is a JSON Web Token that says so.
std::optional<int64_t> LifetimeOfJwt(const std::string& token, int64_t now_ms) {
  std::vector<std::string> parts = Split(token, '.');
  if (parts.size() != 3) return std::nullopt;
  std::string& claims = parts[1];
  std::ranges::replace(claims, '-', '+');
  std::ranges::replace(claims, '_', '/');
  try {
    const JsonDocument document(DecodeBase64(claims).value_or(""));
    return (std::clamp<int64_t>(document.root().Get("exp").Long(), 0, kLongestLifetimeSeconds) * 1000) - now_ms;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

BearerTokens::BearerTokens(const Properties& properties, HttpOptions catalog, Runtime runtime)
    : runtime_(std::move(runtime)),
      server_(TokenServerOptions(properties, std::move(catalog), path_)),
      token_(Trim(GetString(properties, "token"))) {
  const std::string credential = GetString(properties, "credential");
  const size_t colon = credential.find(':');
  if (colon != std::string::npos) client_id_ = credential.substr(0, colon);
  client_secret_ = credential.substr(colon + 1);
  if (token_.empty() && client_secret_.empty()) Fail(ErrorKind::kUsage, "OAuth2 needs a `token` or a `credential`");
  for (const std::string_view key : {"scope", "audience", "resource"}) {
    const std::string value = GetString(properties, key, key == "scope" ? "catalog" : "");
    if (!value.empty()) scope_ += Format("&{}={}", key, EscapeForUrl(value));
  }
  if (!client_secret_.empty() || GetBoolean(properties, "token-exchange-enabled", true)) RenewBefore(std::nullopt);
}

std::string BearerTokens::Current() {
  const std::scoped_lock lock(mutex_);
  if (!token_.empty() && runtime_.clock->WallMillis() < renew_at_ms_) return token_;
  try {
    if (client_secret_.empty()) {
      Fetch(Format("{}&subject_token_type={}&subject_token={}",
                   EscapeForUrl("urn:ietf:params:oauth:grant-type:token-exchange"),
                   EscapeForUrl("urn:ietf:params:oauth:token-type:access_token"), EscapeForUrl(token_)),
            {{"Authorization", "Bearer " + token_}});
    } else {
      Fetch(Format("client_credentials{}{}&client_secret={}",
                   client_id_.empty() ? "" : "&client_id=", EscapeForUrl(client_id_), EscapeForUrl(client_secret_)),
            {});
    }
  } catch (const Error&) {
    if (token_.empty()) throw;
    renew_at_ms_ = runtime_.clock->WallMillis() + 5'000;  // The old one serves until it is refused.
  }
  return token_;
}

bool BearerTokens::Discard(const std::string& token) {
  const std::scoped_lock lock(mutex_);
  if (token == token_ && !client_secret_.empty()) token_.clear();
  return token != token_;
}

void BearerTokens::Fetch(const std::string& grant, const HttpHeaders& headers) try {
  HttpRequest request{.method = "POST", .path = path_, .headers = headers, .body = "grant_type=" + grant + scope_};
  request.headers["Content-Type"] = "application/x-www-form-urlencoded";
  const ServiceReply reply =
      ReplyFrom(server_.Send(request), request, server_.url(), {client_secret_, EscapeForUrl(client_secret_), token_});
  if (!reply.ok()) throw Error(reply.is_passing() ? ErrorKind::kUnavailable : ErrorKind::kIo, reply.cause);
  const JsonDocument document(reply.body);
  const std::optional<int64_t> seconds = document.root().FindLong("expires_in");
  token_ = document.root().Get("access_token").String();
  RenewBefore(seconds.transform([](int64_t s) { return std::clamp<int64_t>(s, 0, kLongestLifetimeSeconds) * 1000; }));
} catch (const Error& error) {
  throw error.At("cannot get an OAuth2 token");
}

void BearerTokens::RenewBefore(std::optional<int64_t> lifetime_ms) {
  const int64_t now_ms = runtime_.clock->WallMillis();
  if (!lifetime_ms) lifetime_ms = LifetimeOfJwt(token_, now_ms);
  renew_at_ms_ = lifetime_ms ? now_ms + *lifetime_ms - std::min<int64_t>(*lifetime_ms / 4, 300'000) : INT64_MAX;
}

}  // namespace calve
