#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "base/http_client.h"
#include "storage/azure/account.h"

namespace calve {

struct BlobRequest {
  std::string method = "GET";
  std::string key;                           // Empty for the container itself.
  std::map<std::string, std::string> query;  // Not escaped.
  HttpHeaders headers;                       // With names in lower case.
  std::string body;
};

// Authorised requests to one container. Thread-safe.
class BlobClient {
 public:
  explicit BlobClient(const StoreSettings& settings);

  const AzureAccount& account() const { return account_; }

  HttpResponse Send(BlobRequest request);

  // The request as one part of a batch.
  HttpRequest PartOfBatch(BlobRequest request);

  // Throws what the answer calls for. A missing container is not a missing file.
  [[noreturn]] void Refuse(const HttpResponse& response) const;

 private:
  HttpRequest Authorised(BlobRequest request);
  std::string SharedKeySignature(const BlobRequest& request, const std::string& path) const;

  AzureAccount account_;
  std::string endpoint_path_;  // An emulator has the account's name there.
  std::shared_ptr<Clock> clock_;
  std::shared_ptr<HttpClient> http_;
  std::function<std::string()> tokens_;
};

}  // namespace calve
