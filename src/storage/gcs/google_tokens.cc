#include "storage/gcs/google_tokens.h"

#include <openssl/evp.h>
#include <openssl/pem.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "base/base64.h"
#include "base/environment.h"
#include "base/json_reader.h"
#include "base/json_writer.h"
#include "storage/local_storage.h"
#include "storage/remote/over_http.h"

namespace calve {
namespace {

// Empty if there is none.
std::string CredentialsFile(const StorageProperties& properties) {
  std::string path = FirstProperty(properties, {"gcs.credentials-file"});
  if (path.empty()) path = EnvironmentVariable("GOOGLE_APPLICATION_CREDENTIALS");
  if (!path.empty()) return path;
  path = EnvironmentVariable("CLOUDSDK_CONFIG");
  if (path.empty()) path = JoinLocation(EnvironmentVariable("HOME"), ".config/gcloud");
  path = JoinLocation(path, "application_default_credentials.json");
  return LocalStorage()->Stat(path) ? path : "";
}

// The members that are text or numbers; none if it is no object. The parser's message might quote a secret.
StorageProperties FlatMembers(const std::string& json) {
  try {
    const JsonDocument document(json);
    StorageProperties members;
    for (const auto& [name, value] : document.root().Members()) {
      members.emplace(name, value.is_string() ? std::string(value.String()) : value.Text());
    }
    return members;
  } catch (const Error&) {
    return {};
  }
}

std::string UrlBase64(std::string_view bytes) {
  std::string text = EncodeBase64(bytes);
  std::erase(text, '=');
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  return text;
}

// Empty if `pem` is no private key.
std::string SignRs256(const std::string& pem, std::string_view text) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> source(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())),
                                                         BIO_free);
  const auto no_password = [](char* /*buffer*/, int /*size*/, int /*writes*/, void* /*data*/) { return -1; };
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(
      PEM_read_bio_PrivateKey(source.get(), nullptr, no_password, nullptr), EVP_PKEY_free);
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  if (!key || !context || EVP_DigestSignInit(context.get(), nullptr, EVP_sha256(), nullptr, key.get()) != 1) return "";
  size_t size = EVP_PKEY_get_size(key.get());
  std::string signature(size, '\0');
  const int result = EVP_DigestSign(context.get(), reinterpret_cast<unsigned char*>(signature.data()), &size,
                                    reinterpret_cast<const unsigned char*>(text.data()), text.size());
  return result == 1 ? signature.substr(0, size) : "";
}

std::string ServiceAccountGrant(StorageProperties& file, const std::string& path, int64_t now_seconds) {
  JsonWriter header;
  header.BeginObject().Member("alg", "RS256").Member("typ", "JWT").MemberIfAny("kid", file["private_key_id"]);
  JsonWriter claims;
  claims.BeginObject().Member("iss", file["client_email"]).Member("aud", file["token_uri"]);
  claims.Member("scope", "https://www.googleapis.com/auth/devstorage.read_write");
  claims.Member("iat", now_seconds).Member("exp", now_seconds + 3600);
  const std::string text =
      Format("{}.{}", UrlBase64(header.EndObject().Finish()), UrlBase64(claims.EndObject().Finish()));
  const std::string signature = SignRs256(file["private_key"], text);
  if (signature.empty()) Fail(ErrorKind::kUsage, "the private_key in {} is not an RSA key in PEM", path);
  return Format("grant_type={}&assertion={}.{}", EscapeForUrl("urn:ietf:params:oauth:grant-type:jwt-bearer"), text,
                UrlBase64(signature));
}

}  // namespace

GoogleTokens::GoogleTokens(StorageProperties properties, Runtime runtime)
    : properties_(std::move(properties)),
      runtime_(std::move(runtime)),
      token_(FirstProperty(properties_, {"gcs.oauth2.token"})) {
  if (!token_.empty() || FlagProperty(properties_, {"gcs.no-auth"}).value_or(false)) renew_at_ = Milliseconds::max();
}

std::string GoogleTokens::Get() {
  const std::scoped_lock lock(mutex_);
  const Milliseconds now(runtime_.clock->WallMillis());  // The monotonic clock stops while a machine sleeps.
  if (now < renew_at_) return token_;
  const std::string path = CredentialsFile(properties_);
  StorageProperties answer = FlatMembers((path.empty() ? FromMetadataServer() : FromFile(path)).body);
  if (answer["access_token"].empty()) Fail(ErrorKind::kIo, "Google's token service answers without a token");
  const int64_t seconds = std::clamp<int64_t>(ParseInteger(answer["expires_in"]).value_or(300), 0, 86'400);
  renew_at_ = now + std::chrono::seconds(seconds - std::min<int64_t>(seconds / 2, 300));
  return token_ = answer["access_token"];
}

HttpResponse GoogleTokens::FromFile(const std::string& path) const {
  StorageProperties file;
  try {
    file = FlatMembers(LocalStorage()->ReadFile({.location = path}));
  } catch (const Error& error) {
    Fail(ErrorKind::kUsage, "Google's credentials: {}", error.what());
  }
  file.emplace("token_uri", "https://oauth2.googleapis.com/token");
  HttpRequest request{.method = "POST"};
  if (file["type"] == "service_account") {
    request.body = ServiceAccountGrant(file, path, runtime_.clock->WallMillis() / 1000);
  } else if (file["type"] == "authorized_user") {
    request.body = "grant_type=refresh_token";
    for (const char* name : {"client_id", "client_secret", "refresh_token"}) {
      request.body += Format("&{}={}", name, EscapeForUrl(file[name]));
    }
  } else {
    Fail(ErrorKind::kUsage, "{} must be Google's JSON credentials of the type service_account or authorized_user",
         path);
  }
  return Ask(file["token_uri"], std::move(request));
}

HttpResponse GoogleTokens::FromMetadataServer() const {
  constexpr std::string_view kAdvice =
      "there are no credentials for Google Cloud Storage. Set GOOGLE_APPLICATION_CREDENTIALS, gcs.oauth2.token or "
      "gcs.no-auth";
  if (ToLower(EnvironmentVariable("NO_GCE_CHECK")) == "true") Fail(ErrorKind::kUsage, "{}", kAdvice);
  std::string host = EnvironmentVariable("GCE_METADATA_HOST");
  if (host.empty()) host = "metadata.google.internal";
  try {
    return Ask(Format("http://{}/computeMetadata/v1/instance/service-accounts/default/token", host),
               {.headers = {{"Metadata-Flavor", "Google"}}});
  } catch (const Error& error) {
    if (!token_.empty()) throw;  // It has answered before.
    Fail(ErrorKind::kIo, "{} ({})", kAdvice, error.what());
  }
}

HttpResponse GoogleTokens::Ask(const std::string& url, HttpRequest request) const {
  const size_t path = std::min(url.find('/', std::string_view("https://").size()), url.size());
  const std::shared_ptr<HttpClient> client = StoreClient(url.substr(0, path), properties_, "gcs");
  request.path = path < url.size() ? url.substr(path) : "/";
  HttpResponse response = client->Send(request);
  if (response.status == 200) return response;
  const bool passes = response.status == 429 || response.status >= 500;
  Fail(passes ? ErrorKind::kUnavailable : ErrorKind::kIo, "{} gives no token: it answers {} {}", client->url(),
       response.status, Quote(FlatMembers(response.body)["error"]));
}

}  // namespace calve
