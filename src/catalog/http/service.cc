#include "catalog/http/service.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/base64.h"
#include "base/limits.h"

namespace calve {
namespace {

constexpr std::string_view kHeaderPrefix = "header.";
constexpr int64_t kLongestRetryAfterSeconds = 10;

// PyIceberg's `auth` section, under Java's names.
Properties WithJavaAuthNames(Properties properties) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 5> kNames = {
      {{"auth.type", "rest.auth.type"},
       {"auth.basic.username", "rest.auth.basic.username"},
       {"auth.basic.password", "rest.auth.basic.password"},
       {"auth.oauth2.token_url", "oauth2-server-uri"},
       {"auth.oauth2.scope", "scope"}}};
  for (const auto& [theirs, ours] : kNames) {
    if (properties.contains(theirs)) properties.emplace(ours, GetString(properties, theirs));
  }
  if (const std::string secret = GetString(properties, "auth.oauth2.client_secret"); !secret.empty()) {
    properties.emplace("credential", Format("{}:{}", GetString(properties, "auth.oauth2.client_id"), secret));
  }
  return properties;
}

HttpOptions CatalogHttpOptions(const Properties& properties) {
  HttpOptions options{.base_url = GetString(properties, "uri"), .ca_file = GetString(properties, "ssl.cabundle")};
  if (options.base_url.empty()) Fail(ErrorKind::kUsage, "it has no `uri`. Give its address, as http[s]://HOST[:PORT]");
  if (properties.contains("ssl.client.cert")) Fail(ErrorKind::kUsage, "Calve cannot present ssl.client.cert");
  const auto limit = [&](std::string_view key, Milliseconds& value) {
    value = Milliseconds(GetInteger(properties, key, value.count()));
    if (value.count() < 1) Fail(ErrorKind::kUsage, "{} must be above zero", key);
  };
  limit("rest.client.connection-timeout-ms", options.connect_timeout);
  limit("rest.client.socket-timeout-ms", options.timeout);
  options.most_body_bytes = ProcessLimits().block_bytes;
  return options;
}

std::optional<std::string> TakeHeader(HttpHeaders& headers, std::string_view lower_name) {
  const auto found = std::ranges::find_if(headers, [&](const auto& each) { return ToLower(each.first) == lower_name; });
  if (found == headers.end()) return std::nullopt;
  return std::move(headers.extract(found).mapped());
}

// Whether the server may have made a change that it did not confirm.
bool LeavesDoubt(const ServiceReply& reply, bool doubted_before) {
  if (reply.ok()) return false;
  return doubted_before || reply.status < 300 || reply.status == 408 || (reply.status >= 500 && reply.status != 501);
}

bool IsUnauthorized(const ServiceReply& reply) { return reply.status == 401 || reply.status == 419; }

std::optional<std::chrono::seconds> RetryAfter(const ServiceReply& reply) {
  const auto after = reply.headers.find("retry-after");
  if (after == reply.headers.end()) return std::nullopt;
  const int64_t seconds = ParseInteger(after->second).value_or(0);
  return std::chrono::seconds(std::clamp<int64_t>(seconds, 0, kLongestRetryAfterSeconds));
}

bool IsWorthRepeating(const ServiceReply& reply, bool may_repeat) {
  const bool invited = reply.status == 429 || (reply.status == 503 && RetryAfter(reply));
  return invited || (reply.is_passing() && may_repeat);
}

}  // namespace

HttpService::HttpService(const Properties& properties, Runtime runtime)
    : runtime_(std::move(runtime)),
      http_(CatalogHttpOptions(properties)),
      retries_(GetInteger(properties, "rest.client.max-retries", 4)) {
  const Properties auth = WithJavaAuthNames(properties);
  for (const auto& [key, value] : auth) {
    if (!key.starts_with(kHeaderPrefix) || value.empty()) continue;
    headers_[key.substr(kHeaderPrefix.size())] = value;
    if (value.size() >= 8) secrets_.push_back(value.substr(value.find(' ') + 1));
  }
  const std::string type = ToLower(GetString(auth, "rest.auth.type"));
  if (!std::ranges::contains(std::array<std::string_view, 6>{"", "none", "noop", "basic", "oauth2", "sigv4"}, type)) {
    Fail(ErrorKind::kUsage, "{} is not a kind of authentication. Use none, basic, oauth2 or sigv4", Quote(type));
  }
  if (type == "basic") {
    const std::string user = GetString(auth, "rest.auth.basic.username");
    const std::string password = GetString(auth, "rest.auth.basic.password");
    if (user.empty()) Fail(ErrorKind::kUsage, "basic authentication needs rest.auth.basic.username");
    TakeHeader(headers_, "authorization");
    headers_["Authorization"] = "Basic " + secrets_.emplace_back(EncodeBase64(Format("{}:{}", user, password)));
    secrets_.push_back(password);
  }
  if (type == "oauth2" ||
      ((type.empty() || type == "sigv4") && (auth.contains("token") || auth.contains("credential")))) {
    tokens_ = std::make_unique<BearerTokens>(auth, CatalogHttpOptions(auth), runtime_);
  }
  if (type == "sigv4" || GetBoolean(auth, "rest.sigv4-enabled", false)) {
    aws_scope_ = {.service = GetString(auth, "rest.signing-name", "execute-api"),
                  .region = aws_.emplace(auth, "rest").region()};
    if (aws_scope_.region.empty()) Fail(ErrorKind::kUsage, "SigV4 needs a region. Give rest.signing-region");
  }
}

ServiceReply HttpService::Send(const ServiceCall& call) {
  const Milliseconds patience(has_answered_ ? 20'000 : 2'000);
  Backoff backoff({.retries = retries_, .max_wait = Milliseconds(5'000), .total_timeout = patience}, runtime_);
  const bool reads = call.method == "GET";
  const bool may_repeat = reads || call.repeatable;
  bool own_token = call.token.empty();
  bool renewed = false;
  // After the call's token comes the service's own, and then one renewal of that.
  const auto has_other_token = [&](const std::string& refused) {
    return !std::exchange(own_token, true) || (tokens_ && !std::exchange(renewed, true) && tokens_->Discard(refused));
  };
  ServiceReply reply;
  while (true) {
    const bool doubted = reply.in_doubt;
    std::string token = call.token;
    try {
      if (own_token) token = tokens_ ? tokens_->Current() : "";
      reply = Attempt(call, token);
    } catch (const Error& error) {
      if (doubted) return reply;
      WaitOrThrow(error, backoff);
      continue;
    }
    if (reply.status != 0) has_answered_ = true;
    reply.in_doubt = !reads && LeavesDoubt(reply, doubted);
    if (IsUnauthorized(reply) && has_other_token(token)) continue;
    if (!IsWorthRepeating(reply, may_repeat) || !backoff.Wait()) break;
    if (const auto pause = RetryAfter(reply)) runtime_.clock->Sleep(*pause);
  }
  if (!has_answered_ && may_repeat) throw Error(ErrorKind::kIo, reply.cause);
  return reply;
}

// Call it only while `error` is being handled.
void HttpService::WaitOrThrow(const Error& error, Backoff& backoff) const {
  if (error.kind() != ErrorKind::kUnavailable) throw;
  if (!backoff.Wait()) throw Error(has_answered_ ? error.kind() : ErrorKind::kIo, error.what());
}

ServiceReply HttpService::Attempt(const ServiceCall& call, const std::string& token) {
  HttpRequest request{.method = call.method, .path = call.path, .headers = headers_, .body = call.json};
  const auto set = [&](const std::string& name, const std::string& value) {
    TakeHeader(request.headers, ToLower(name));
    request.headers[name] = value;
  };
  for (const auto& [name, value] : call.headers) set(name, value);
  set("Accept", "application/json");
  if (!call.json.empty()) set("Content-Type", "application/json");
  if (!token.empty()) set("Authorization", "Bearer " + token);
  std::vector<std::string> secrets = secrets_;
  secrets.push_back(token);
  if (aws_) {
    if (const auto earlier = TakeHeader(request.headers, "authorization")) set("Original-Authorization", *earlier);
    const AwsCredentials credentials = aws_->Credentials();
    secrets.push_back(credentials.session_token);
    SignForAws(request, url(), aws_scope_, credentials, runtime_.clock->WallMillis());
  }
  try {
    return ReplyFrom(http_.Send(request), request, url(), secrets);
  } catch (const Error& error) {
    // A change may have been made even if its answer is refused for good.
    if (error.kind() == ErrorKind::kUsage || (error.kind() != ErrorKind::kUnavailable && call.method == "GET")) throw;
    return {.cause = error.what()};
  }
}

void ConfirmChange(std::string_view change, std::string_view cause, const std::function<bool()>& shows) {
  try {
    if (shows()) return;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the doubt is what must be reported.
  }
  Fail(ErrorKind::kOutcomeUnknown, "cannot tell whether {} ({}). Look before you try again", change, cause);
}

}  // namespace calve
