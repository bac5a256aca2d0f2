#include "storage/s3/s3_client.h"

#include <openssl/evp.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <utility>

#include "base/base64.h"
#include "storage/aws/signing.h"
#include "storage/remote/over_http.h"
#include "storage/remote/xml.h"

namespace calve {
namespace {

bool IsHostLabel(std::string_view name) {
  return !name.empty() && name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string_view::npos;
}

// Java's names for OSS become those for S3.
StorageProperties UnderS3Names(const StoreSettings& settings) {
  StorageProperties properties = settings.properties;
  if (settings.scheme != "oss") return properties;
  const auto adopt = [&](const char* name, std::initializer_list<std::string_view> others) {
    if (std::string value = FirstProperty(properties, others); !value.empty()) properties[name] = std::move(value);
  };
  adopt("s3.endpoint", {"oss.endpoint"});
  if (properties.contains("client.access-key-secret")) {
    adopt("s3.access-key-id", {"client.access-key-id"});
    adopt("s3.secret-access-key", {"client.access-key-secret"});
    adopt("s3.session-token", {"client.security-token"});
  }
  return properties;
}

std::string S3Endpoint(const StorageProperties& properties) {
  std::string endpoint = FirstProperty(properties, {"s3.endpoint"});
  for (const char* variable : {"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"}) {
    if (const char* value = secure_getenv(variable); endpoint.empty() && value != nullptr) endpoint = value;
  }
  if (endpoint.contains('@')) Fail(ErrorKind::kUsage, "s3.endpoint must not hold a user or a password");
  return endpoint.empty() || endpoint.contains("://") ? endpoint : "https://" + endpoint;
}

bool IsOneOf(std::string_view code, std::initializer_list<std::string_view> codes) {
  return std::ranges::contains(codes, code);
}

}  // namespace

S3Client::S3Client(const StoreSettings& settings)
    : bucket_(settings.authority),
      properties_(UnderS3Names(settings)),
      runtime_(settings.runtime),
      endpoint_(S3Endpoint(properties_)),
      is_oss_(settings.scheme == "oss" || endpoint_.contains(".aliyuncs.com")),
      is_anonymous_(FlagProperty(properties_, {"s3.anonymous"}).value_or(false)),
      identity_(properties_, "s3") {
  if (bucket_.empty() || bucket_.starts_with('.') || EscapeForUrl(bucket_) != bucket_) {
    Fail(ErrorKind::kUsage, "{} is not the name of a bucket", Quote(bucket_));
  }
  if (is_oss_ && endpoint_.empty()) {
    Fail(ErrorKind::kUsage, "give s3.endpoint, such as https://oss-cn-hangzhou.aliyuncs.com");
  }
  if (FlagProperty(properties_, {"s3.remote-signing-enabled"}).value_or(false) &&
      AwsProperty(properties_, "s3", "access-key-id").empty()) {
    Fail(ErrorKind::kUsage, "Calve does not support s3.remote-signing-enabled. Let the catalog vend credentials");
  }
  if (const char* bundle = secure_getenv("AWS_CA_BUNDLE")) properties_.try_emplace("s3.ca-file", bundle);
  route_ = RouteTo(identity_.region().empty() ? "us-east-1" : identity_.region());
}

S3Client::Route S3Client::RouteTo(std::string region) const {
  std::string url = endpoint_;
  if (url.empty()) {
    if (!IsHostLabel(region)) Fail(ErrorKind::kUsage, "{} is not the name of a region", Quote(region));
    url = Format("https://s3.{}.amazonaws.com{}", region, region.starts_with("cn-") ? ".cn" : "");
  }
  bool in_host = (endpoint_.empty() || is_oss_) && IsHostLabel(bucket_);
  in_host = FlagProperty(properties_, {"s3.force-virtual-addressing"}).value_or(false) ||
            !FlagProperty(properties_, {"s3.path-style-access"}).value_or(!in_host);
  if (in_host) url.insert(url.find("://") + 3, bucket_ + ".");
  try {
    return {StoreClient(url, properties_, "s3"), in_host ? "" : "/" + bucket_, std::move(region)};
  } catch (const Error& error) {
    throw error.At(Format("the endpoint {}", Quote(url.substr(0, url.find_first_of("?#")))));
  }
}

S3Client::Route S3Client::route() {
  const std::scoped_lock lock(mutex_);
  return route_;
}

// A bucket that is asked in the wrong region says which is right.
bool S3Client::FollowToRegion(const HttpResponse& response, const Route& tried) {
  if (response.status != 301 && response.status != 307 && response.status != 400) return false;
  std::string region = HeaderOf(response, "x-amz-bucket-region");
  if (region.empty()) region = ParseXml(response.body).value_or(XmlElement()).TextOf("Region");
  if (!IsHostLabel(region) || region == tried.region) return false;
  Route found = RouteTo(std::move(region));
  const std::scoped_lock lock(mutex_);
  route_ = std::move(found);
  return true;
}

HttpResponse S3Client::Send(HttpRequest request, std::initializer_list<int> expected) {
  if (request.method == "PUT" || request.method == "POST") {
    request.headers["Content-MD5"] = Md5Of(request.body);
    request.headers.try_emplace("Content-Type", "application/octet-stream");
  }
  const std::string path = request.path;
  const HttpHeaders headers = request.headers;
  for (bool has_moved = false;; has_moved = true) {
    const Route to = route();
    request.path = to.path + path;
    request.headers = headers;
    if (!is_anonymous_) {
      SignForAws(request, to.http->url(), {.service = "s3", .region = to.region}, identity_.Credentials(),
                 runtime_.clock->WallMillis());
    }
    HttpResponse response = to.http->Send(request);
    if (response.status / 100 == 2 || std::ranges::contains(expected, response.status)) return response;
    if (!has_moved && FollowToRegion(response, to)) continue;
    if (request.method != "HEAD" || response.status / 100 != 4 || response.status == 429) FailFor(response);
    // Only the answer to a GET says why.
    request.method = "GET";
    request.path = path;
    request.headers = headers;
    request.headers["Range"] = "bytes=0-0";
    return Send(std::move(request), {404});
  }
}

void S3Client::FailFor(const HttpResponse& response) {
  const XmlElement error = ParseXml(response.body).value_or(XmlElement());
  const std::string code = error.TextOf("Code");
  const std::string detail = code.empty() ? "" : Format("{}: {}", code, error.TextOf("Message"));
  const std::shared_ptr<HttpClient> http = route().http;
  if (code == "NoSuchBucket") Fail(ErrorKind::kIo, "{} has no bucket {}", http->url(), Quote(bucket_));
  if (IsOneOf(code, {"ExpiredToken", "InvalidToken", "TokenRefreshRequired"})) {
    throw CredentialsRefused(Format("{} refuses the session token: {}", http->url(), code));
  }
  if (IsOneOf(code, {"InternalError", "SlowDown", "RequestTimeout", "OperationAborted", "ConditionalRequestConflict",
                     "BadDigest", "IncompleteBody", "ServiceUnavailable"})) {
    Fail(ErrorKind::kUnavailable, "{} answers {} {}", http->url(), response.status, code);
  }
  // A file must not pass for absent because some other server has no such page.
  if (response.status == 404 && code.empty()) {
    Fail(ErrorKind::kIo, "{} answers 404, and not as S3 does. Check s3.endpoint", http->url());
  }
  FailWithStatus(*http, response.status, detail);
}

std::string S3ErrorCode(const HttpResponse& response) {
  return ParseXml(response.body).value_or(XmlElement()).TextOf("Code");
}

std::string Md5Of(std::string_view bytes) {
  std::array<unsigned char, 16> digest{};
  if (EVP_Digest(bytes.data(), bytes.size(), digest.data(), nullptr, EVP_md5(), nullptr) != 1) {
    Fail(ErrorKind::kIo, "this system's OpenSSL offers no MD5, with which S3 checks uploads");
  }
  return EncodeBase64({reinterpret_cast<const char*>(digest.data()), digest.size()});
}

}  // namespace calve
