#include "storage/azure/blob_client.h"

#include <fmt/chrono.h>
#include <openssl/hmac.h>

#include <array>
#include <utility>

#include "base/base64.h"
#include "storage/azure/entra.h"
#include "storage/remote/over_http.h"

namespace calve {

BlobClient::BlobClient(const StoreSettings& settings)
    : account_(ResolveAzureAccount(settings)),
      clock_(settings.runtime.clock),
      http_(StoreClient(account_.endpoint, settings.properties, "adls")) {
  const size_t path = http_->url().find('/', std::string_view("https://").size());
  if (path != std::string::npos) endpoint_path_ = http_->url().substr(path);
  if (!account_.token.empty()) {
    tokens_ = [token = account_.token] { return token; };
  } else if (account_.key.empty() && account_.sas.empty() && !account_.is_anonymous) {
    tokens_ = EntraTokens(settings.properties);
  }
}

HttpResponse BlobClient::Send(BlobRequest request) {
  request.headers["x-ms-version"] = "2021-12-02";
  if (request.method == "PUT") request.headers.emplace("content-type", "application/octet-stream");
  return http_->Send(Authorised(std::move(request)));
}

HttpRequest BlobClient::PartOfBatch(BlobRequest request) {
  HttpRequest part = Authorised(std::move(request));
  part.path.insert(0, endpoint_path_);
  return part;
}

HttpRequest BlobClient::Authorised(BlobRequest request) {
  const std::string path =
      Format("/{}{}{}", EscapeForUrl(account_.container), request.key.empty() ? "" : "/", EscapeKey(request.key));
  const std::chrono::sys_seconds now(std::chrono::seconds(clock_->WallMillis() / 1000));
  request.headers["x-ms-date"] = Format("{:%a, %d %b %Y %T} GMT", now);
  if (!account_.key.empty()) {
    request.headers["Authorization"] = Format("SharedKey {}:{}", account_.name, SharedKeySignature(request, path));
  } else if (tokens_) {
    request.headers["Authorization"] = "Bearer " + tokens_();
  }
  std::vector<std::string> query;
  query.reserve(request.query.size() + 1);
  for (const auto& [name, value] : request.query) query.push_back(Format("{}={}", name, EscapeForUrl(value)));
  if (!account_.sas.empty()) query.push_back(account_.sas);
  return {.method = std::move(request.method),
          .path = query.empty() ? path : Format("{}?{}", path, Join(query, "&")),
          .headers = std::move(request.headers),
          .body = std::move(request.body)};
}

std::string BlobClient::SharedKeySignature(const BlobRequest& request, const std::string& path) const {
  // The empty lines are those of standard headers that are never sent.
  std::string text =
      Format("{}\n\n\n{}\n\n{}\n\n\n\n{}\n\n\n", request.method,
             request.body.empty() ? "" : std::to_string(request.body.size()),
             FirstProperty(request.headers, {"content-type"}), FirstProperty(request.headers, {"if-none-match"}));
  for (const auto& [name, value] : request.headers) {
    if (name.starts_with("x-ms-")) text += Format("{}:{}\n", name, value);
  }
  text += Format("/{}{}{}", account_.name, endpoint_path_, path);
  for (const auto& [name, value] : request.query) text += Format("\n{}:{}", name, value);
  std::array<unsigned char, 32> digest{};
  if (HMAC(EVP_sha256(), account_.key.data(), static_cast<int>(account_.key.size()),
           reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data(), nullptr) == nullptr) {
    Fail(ErrorKind::kIo, "OpenSSL cannot sign a request");
  }
  return EncodeBase64({reinterpret_cast<const char*>(digest.data()), digest.size()});
}

// Only the code is shown: the message can quote a signature.
void BlobClient::Refuse(const HttpResponse& response) const {
  const std::string code = HeaderOf(response, "x-ms-error-code");
  if (code == "ContainerNotFound") {
    Fail(ErrorKind::kIo, "{} has no container {}", http_->url(), Quote(account_.container));
  }
  // A file must not pass for absent because some other server has no such page.
  if (response.status == 404 && code.empty()) {
    Fail(ErrorKind::kIo, "{} answers 404, and not as Azure Storage does. Check the endpoint", http_->url());
  }
  FailWithStatus(*http_, response.status, code);
}

}  // namespace calve
