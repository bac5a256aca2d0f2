#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/http_client.h"
#include "storage/aws/identity.h"

namespace calve {

struct AwsSigningScope {
  std::string service;  // As AWS names it for signing: "s3", "glue", "kms", "execute-api".
  std::string region;
};

// Adds the headers of Signature Version 4 to a request that an HttpClient with this url() will send. It covers the body
// and the headers that are there, none of which may be Authorization.
void SignForAws(HttpRequest& request, std::string_view base_url, const AwsSigningScope& scope,
                const AwsCredentials& credentials, int64_t now_ms);

}  // namespace calve
