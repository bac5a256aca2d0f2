#include "storage/aws/json_client.h"

#include <utility>

#include "base/backoff.h"
#include "base/environment.h"
#include "base/json_reader.h"
#include "storage/aws/signing.h"
#include "storage/properties.h"

namespace calve {
namespace {

int64_t AwsNumber(const StorageProperties& properties, std::string_view service, std::string_view key, int64_t least,
                  int64_t fallback) {
  const std::string text = AwsProperty(properties, service, key);
  const int64_t number = text.empty() ? fallback : ParseInteger(text).value_or(-1);
  if (number < least) Fail(ErrorKind::kUsage, "{}.{} is {}; give {} or more", service, key, Quote(text), least);
  return number;
}

HttpOptions AwsServiceOptions(const StorageProperties& properties, const std::string& service,
                              const std::string& region) {
  if (region.empty()) Fail(ErrorKind::kUsage, "no AWS region is set. Give {}.region, or set AWS_REGION", service);
  if (region.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") != std::string::npos) {
    Fail(ErrorKind::kUsage, "{} is not the name of an AWS region", Quote(region));
  }
  HttpOptions options{.ca_file = AwsProperty(properties, service, "ca-file")};
  if (options.ca_file.empty()) options.ca_file = EnvironmentVariable("AWS_CA_BUNDLE");
  options.timeout = Milliseconds(AwsNumber(properties, service, "timeout-ms", 1, options.timeout.count()));
  std::string& url = options.base_url;
  url = FirstProperty(properties, {service + ".endpoint"});
  if (url.empty()) url = EnvironmentVariable(("AWS_ENDPOINT_URL_" + ToUpper(service)).c_str());
  if (url.empty()) url = EnvironmentVariable("AWS_ENDPOINT_URL");
  if (url.empty())
    url = Format("https://{}.{}.amazonaws.com{}", service, region, region.starts_with("cn-") ? ".cn" : "");
  return options;
}

bool IsThrottled(const AwsReply& reply) {
  return !reply.in_doubt() && (reply.status == 429 || reply.code.starts_with("Throttl") ||
                               reply.code == "RequestLimitExceeded" || reply.code == "TooManyRequestsException");
}

// Sets the code, which may come as "namespace#Code" or "Code:address", and returns the message.
std::string ReadAwsFault(const HttpResponse& response, std::string& code) {
  std::string message;
  try {
    const JsonDocument document(response.body);
    code = document.root().StringOrEmpty("__type");
    message = document.root().StringOrEmpty("message") + document.root().StringOrEmpty("Message");
  } catch (const Error&) {
    message = "its answer is not JSON";
  }
  if (const auto header = response.headers.find("x-amzn-errortype"); header != response.headers.end()) {
    code = header->second;
  }
  code = code.substr(0, code.find(':'));
  code = code.substr(code.find('#') + 1);
  // For a bad signature, later lines repeat the request with its token.
  return message.substr(0, message.find('\n'));
}

}  // namespace

const std::string& AwsReply::Checked() const {
  if (!ok()) throw Error(in_doubt() || IsThrottled(*this) ? ErrorKind::kUnavailable : ErrorKind::kIo, cause);
  return body;
}

AwsJsonClient::AwsJsonClient(const StorageProperties& properties, std::string service, std::string target,
                             Runtime runtime)
    : service_(std::move(service)),
      target_(std::move(target)),
      runtime_(std::move(runtime)),
      identity_(properties, service_),
      retries_(AwsNumber(properties, service_, "max-retries", 0, 4)),
      http_(AwsServiceOptions(properties, service_, identity_.region())) {}

AwsReply AwsJsonClient::Send(std::string_view action, const std::string& json, bool repeatable) {
  const Milliseconds patience(has_answered_ ? 20'000 : 2'000);
  Backoff backoff({.retries = retries_, .max_wait = Milliseconds(5'000), .total_timeout = patience}, runtime_);
  while (true) {
    AwsReply reply = Attempt(action, json);
    if (reply.status != 0) has_answered_ = true;
    if ((IsThrottled(reply) || (repeatable && reply.in_doubt())) && backoff.Wait()) continue;
    if (!has_answered_ && repeatable) throw Error(ErrorKind::kIo, reply.cause);
    return reply;
  }
}

AwsReply AwsJsonClient::Attempt(std::string_view action, const std::string& json) {
  HttpRequest request{
      .method = "POST",
      .path = "/",
      .headers = {{"Content-Type", "application/x-amz-json-1.1"}, {"X-Amz-Target", Format("{}.{}", target_, action)}},
      .body = json};
  SignForAws(request, url(), {.service = service_, .region = identity_.region()}, identity_.Credentials(),
             runtime_.clock->WallMillis());
  HttpResponse response;
  try {
    response = http_.Send(request);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kUnavailable) throw;
    return {.cause = error.what()};
  }
  AwsReply reply{.status = response.status};
  if (reply.ok()) {
    reply.body = std::move(response.body);
  } else {
    const std::string message = ReadAwsFault(response, reply.code);
    reply.cause = Format("{} answers {} with {}{}{}: {}", url(), action, reply.status, reply.code.empty() ? "" : " ",
                         reply.code, message);
  }
  return reply;
}

}  // namespace calve
