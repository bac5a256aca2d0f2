#pragma once

#include <initializer_list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "base/http_client.h"
#include "storage/aws/identity.h"
#include "storage/remote/object_store.h"

namespace calve {

// Finds a bucket, signs requests to it, and turns its refusals into errors. Thread-safe.
class S3Client {
 public:
  explicit S3Client(const StoreSettings& settings);

  // Aliyun's store, which has a header of its own for conditional writes.
  bool is_oss() const { return is_oss_; }

  // The request's path starts at the bucket. Any status but 2xx and the `expected` ones is an error.
  HttpResponse Send(HttpRequest request, std::initializer_list<int> expected = {});

  // Throws the error that an answer describes.
  [[noreturn]] void FailFor(const HttpResponse& response);

 private:
  struct Route {
    std::shared_ptr<HttpClient> http;
    std::string path;  // The bucket's, unless the host names it.
    std::string region;
  };

  Route RouteTo(std::string region) const;
  Route route();
  bool FollowToRegion(const HttpResponse& response, const Route& tried);

  std::string bucket_;
  StorageProperties properties_;
  Runtime runtime_;
  std::string endpoint_;  // Empty for AWS's own.
  bool is_oss_;
  bool is_anonymous_;
  AwsIdentity identity_;
  std::mutex mutex_;
  Route route_;
};

// The code of an error's answer, such as "NoSuchKey". May be empty.
std::string S3ErrorCode(const HttpResponse& response);

// In base 64, as Content-MD5 wants it.
std::string Md5Of(std::string_view bytes);

}  // namespace calve
