#include "catalog/http/reply.h"

#include <utility>

namespace calve {
namespace {

constexpr size_t kLongestServerMessage = 600;

// Sets the type, and returns the message.
std::string ReadServerFault(const std::string& body, std::string& type) try {
  const JsonDocument document(body);
  const JsonView root = document.root();
  const std::optional<JsonView> error = root.Find("error");
  if (error && error->is_object()) {
    type = error->StringOrEmpty("type");
    return error->StringOrEmpty("message");
  }
  type = root.StringOrEmpty("errorCode");
  if (!error) return root.StringOrEmpty("message");
  return Format("{} {}", error->String(), root.StringOrEmpty("error_description"));
} catch (const Error&) {
  return "";
}

std::string FitToShow(std::string text, const std::vector<std::string>& secrets) {
  for (const std::string& secret : secrets) {
    if (secret.empty()) continue;
    for (size_t at = 0; (at = text.find(secret, at)) != std::string::npos; at += 3)
      text.replace(at, secret.size(), "***");
  }
  size_t end = 0;
  while (end < text.size() && static_cast<unsigned char>(text[end]) >= ' ' &&
         (end < kLongestServerMessage || (text[end] & 0xc0) == 0x80)) {
    ++end;
  }
  return std::string(Trim(std::string_view(text).substr(0, end)));
}

}  // namespace

void ServiceReply::Check() const {
  if (ok()) return;
  if (is_passing()) throw Error(ErrorKind::kUnavailable, cause);
  throw Error(status == 400 || status == 422 ? ErrorKind::kInvalid : ErrorKind::kIo, cause);
}

ServiceReply ReplyFrom(HttpResponse response, const HttpRequest& request, std::string_view base_url,
                       const std::vector<std::string>& secrets) {
  ServiceReply reply{
      .status = response.status, .headers = std::move(response.headers), .body = std::move(response.body)};
  const std::string call = Format("{} {}{}", request.method, base_url, request.path.substr(0, request.path.find('?')));
  if (reply.ok()) {
    reply.cause = "the answer to " + call;
    return reply;
  }
  const std::string message = FitToShow(ReadServerFault(reply.body, reply.type), secrets);
  reply.cause = Format("{} was answered with {}{}{}", call, reply.status, message.empty() ? "" : ": ", message);
  if (reply.status == 401 || reply.status == 419) reply.cause += ". Check the catalog's credentials";
  if (reply.status / 100 == 3) reply.cause += ". Calve follows no redirect: give the address that it leads to";
  if (reply.status == 404 && reply.type.empty()) reply.cause += ". Check the address";
  return reply;
}

}  // namespace calve
