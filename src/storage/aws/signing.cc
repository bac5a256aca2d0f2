#include "storage/aws/signing.h"

#include <aws/core/utils/HashingUtils.h>
#include <aws/crt/auth/Credentials.h>
#include <aws/crt/auth/Sigv4Signing.h>
#include <aws/crt/http/HttpRequestResponse.h>

#include <algorithm>
#include <memory>

#include "base/error.h"
#include "storage/aws/sdk.h"

namespace calve {
namespace {

Aws::Crt::ByteCursor CursorOver(std::string_view text) { return aws_byte_cursor_from_array(text.data(), text.size()); }

std::string TextOfCursor(Aws::Crt::ByteCursor cursor) {
  return {reinterpret_cast<const char*>(cursor.ptr), cursor.len};
}

}  // namespace

void SignForAws(HttpRequest& request, std::string_view base_url, const AwsSigningScope& scope,
                const AwsCredentials& credentials, int64_t now_ms) {
  StartAwsSdk();
  const std::string_view place = base_url.substr(base_url.find("://") + 3);
  const size_t host_end = std::min(place.find('/'), place.size());
  request.headers["Host"] = place.substr(0, host_end);

  const auto message = std::make_shared<Aws::Crt::Http::HttpRequest>();
  message->SetMethod(CursorOver(request.method));
  message->SetPath(CursorOver(Format("{}{}", place.substr(host_end), request.path)));
  for (const auto& [name, value] : request.headers) {
    message->AddHeader({.name = CursorOver(name), .value = CursorOver(value)});
  }

  using Aws::Utils::HashingUtils;
  Aws::Crt::Auth::AwsSigningConfig config;
  config.SetRegion(Aws::Crt::String(scope.region));
  config.SetService(Aws::Crt::String(scope.service));
  config.SetSigningTimepoint(Aws::Crt::DateTime(static_cast<uint64_t>(now_ms)));
  const bool is_s3 = scope.service == "s3";
  config.SetUseDoubleUriEncode(!is_s3);
  config.SetShouldNormalizeUriPath(!is_s3);
  config.SetSignedBodyValue(is_s3 && request.headers.contains("Content-MD5")  // Which is signed, and covers the body.
                                ? "UNSIGNED-PAYLOAD"
                                : HashingUtils::HexEncode(HashingUtils::CalculateSHA256(request.body)).c_str());
  config.SetSignedBodyHeader(Aws::Crt::Auth::SignedBodyHeaderType::XAmzContentSha256);
  config.SetCredentials(std::make_shared<Aws::Crt::Auth::Credentials>(
      CursorOver(credentials.access_key_id), CursorOver(credentials.secret_access_key),
      CursorOver(credentials.session_token), UINT64_MAX));

  // With credentials in hand, it calls back before it returns.
  int fault = AWS_ERROR_UNKNOWN;
  if (!Aws::Crt::Auth::Sigv4HttpRequestSigner().SignRequest(message, config,
                                                            [&](const auto& /*message*/, int code) { fault = code; })) {
    fault = aws_last_error();
  }
  if (fault != AWS_ERROR_SUCCESS)
    Fail(ErrorKind::kUsage, "cannot sign a request to {}: {}", base_url, aws_error_str(fault));
  for (size_t i = 0; i < message->GetHeaderCount(); ++i) {
    const auto header = message->GetHeader(i);
    request.headers[TextOfCursor(header->name)] = TextOfCursor(header->value);
  }
}

}  // namespace calve
