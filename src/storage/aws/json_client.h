#pragma once

#include <atomic>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/http_client.h"
#include "base/runtime.h"
#include "storage/aws/identity.h"

namespace calve {

struct AwsReply {
  int status = 0;     // 0 if no reply came.
  std::string body;   // JSON, if ok().
  std::string code;   // If not, such as "EntityNotFoundException". May be empty.
  std::string cause;  // If not, for people: the address, the action and what came of it.

  bool ok() const { return status == 200; }

  // Whether the service may have acted, or may yet, though it has not said so.
  bool in_doubt() const { return status == 0 || status == 408 || status >= 500 || code == "OperationTimeoutException"; }

  // The body. If it is not ok(), an error of kind kUnavailable for a passing fault and kIo for any other.
  const std::string& Checked() const;
};

// Calls a service that speaks AWS's JSON 1.1 protocol. Thread-safe.
class AwsJsonClient {
 public:
  // `service` ("glue", "kms") is also the prefix of its properties: those of AwsIdentity, `endpoint`, `ca-file`,
  // `max-retries` and `timeout-ms`. `target` starts its X-Amz-Target ("AWSGlue", "TrentService"). Asks no server.
  AwsJsonClient(const StorageProperties& properties, std::string service, std::string target, Runtime runtime);

  const std::string& url() const { return http_.url(); }

  // For an action that is safe to repeat: tries again after every passing fault. Until the service has answered once,
  // no answer is a kIo error: the address is likely wrong.
  AwsReply Call(std::string_view action, const std::string& json) { return Send(action, json, true); }

  // For one that is not: tries again only when throttled. A throw means that the service has not acted.
  AwsReply CallOnce(std::string_view action, const std::string& json) { return Send(action, json, false); }

 private:
  AwsReply Send(std::string_view action, const std::string& json, bool repeatable);
  AwsReply Attempt(std::string_view action, const std::string& json);

  std::string service_;
  std::string target_;
  Runtime runtime_;
  AwsIdentity identity_;
  int64_t retries_;
  HttpClient http_;
  std::atomic<bool> has_answered_ = false;
};

}  // namespace calve
