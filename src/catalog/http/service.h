#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/backoff.h"
#include "catalog/http/bearer_tokens.h"
#include "catalog/http/reply.h"
#include "storage/aws/signing.h"

namespace calve {

struct ServiceCall {
  std::string method = "GET";
  std::string path;
  std::string json;
  HttpHeaders headers;
  bool repeatable = false;  // Sending it twice does no harm. Every GET is.
  std::string token;        // Tried before the service's own credentials.
};

// A catalog's server: who we are to it, and when to call again. Its properties have the names that Iceberg's REST
// clients give them. Thread-safe.
class HttpService {
 public:
  // Asks no server. Properties that are wrong are a kUsage error.
  HttpService(const Properties& properties, Runtime runtime);

  const std::string& url() const { return http_.url(); }
  bool has_credentials() const { return !secrets_.empty() || tokens_ || aws_; }

  // Calls again after a passing fault where that is safe, and once with a new token after a refusal. A throw means that
  // the server has not acted. Until it has answered once, no answer is a kIo error: the address is likely wrong.
  ServiceReply Send(const ServiceCall& call);

 private:
  void WaitOrThrow(const Error& error, Backoff& backoff) const;
  ServiceReply Attempt(const ServiceCall& call, const std::string& token);

  Runtime runtime_;
  HttpClient http_;
  int64_t retries_;
  HttpHeaders headers_;
  std::vector<std::string> secrets_;
  std::unique_ptr<BearerTokens> tokens_;
  std::optional<AwsIdentity> aws_;
  AwsSigningScope aws_scope_;
  std::atomic<bool> has_answered_ = false;
};

// For a change, other than a commit, whose reply is in doubt. Fails with kOutcomeUnknown unless `shows` finds it made.
void ConfirmChange(std::string_view change, std::string_view cause, const std::function<bool()>& shows);

}  // namespace calve
