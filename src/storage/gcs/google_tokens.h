#pragma once

#include <mutex>
#include <string>

#include "base/http_client.h"
#include "storage/open_storage.h"

namespace calve {

// OAuth2 tokens for Google Cloud Storage: the one in the properties, or else those of Google's application default
// credentials (a service account's key, `gcloud auth application-default login`, the metadata server). Thread-safe.
class GoogleTokens {
 public:
  // Asks no server.
  GoogleTokens(StorageProperties properties, Runtime runtime);

  // Renewed as needed. Empty for anonymous access.
  std::string Get();

 private:
  HttpResponse FromFile(const std::string& path) const;
  HttpResponse FromMetadataServer() const;
  HttpResponse Ask(const std::string& url, HttpRequest request) const;

  StorageProperties properties_;
  Runtime runtime_;
  std::mutex mutex_;
  std::string token_;
  Milliseconds renew_at_ = Milliseconds::min();
};

}  // namespace calve
