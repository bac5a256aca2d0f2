#include "storage/remote/over_http.h"

#include <curl/curl.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <utility>

#include "base/iso8601.h"

namespace calve {
namespace {

Milliseconds SecondsProperty(const StorageProperties& properties, const std::string& name, double otherwise) {
  const double seconds = NumberProperty(properties, name).value_or(otherwise);
  return Milliseconds(static_cast<int64_t>(std::clamp(seconds, 0.001, 86'400.0) * 1000));
}

}  // namespace

std::shared_ptr<HttpClient> StoreClient(const std::string& base_url, const StorageProperties& properties,
                                        std::string_view family) {
  HttpOptions options{.base_url = base_url,
                      .ca_file = FirstProperty(properties, {Format("{}.ca-file", family)}),
                      .connect_timeout = SecondsProperty(properties, Format("{}.connect-timeout", family), 5),
                      .most_body_bytes = int64_t{256} << 20,
                      .stall_timeout = SecondsProperty(properties, Format("{}.request-timeout", family), 30),
                      .proxy = FirstProperty(properties, {Format("{}.proxy-uri", family)})};
  options.timeout = options.stall_timeout * 20;  // A large part may take long on a slow link, while it keeps moving.
  const std::string key = Format("{}\n{}\n{}\n{}\n{}", base_url, options.ca_file, options.proxy,
                                 options.connect_timeout.count(), options.stall_timeout.count());
  // Never destroyed: libcurl may have been shut down by then.
  static auto& clients = *new std::map<std::string, std::shared_ptr<HttpClient>>;  // NOLINT(*-owning-memory)
  static std::mutex mutex;
  constexpr size_t kMostClients = 64;
  const std::scoped_lock lock(mutex);
  if (const auto found = clients.find(key); found != clients.end()) return found->second;
  if (clients.size() >= kMostClients) clients.clear();
  return clients[key] = std::make_shared<HttpClient>(std::move(options));
}

std::string EscapeKey(std::string_view key) {
  std::vector<std::string> parts = Split(key, '/');
  for (std::string& part : parts) part = EscapeForUrl(part);
  return Join(parts, "/");
}

std::string HeaderOf(const HttpResponse& response, std::string_view name) {
  const auto found = response.headers.find(name);
  return found == response.headers.end() ? "" : found->second;
}

std::string RangeHeader(ByteRange range) {
  return Format("bytes={}-{}", range.offset, range.offset + range.length - 1);
}

ObjectInfo InfoFromHeaders(const HttpResponse& response) {
  const std::string range = HeaderOf(response, "content-range");
  const std::string length = range.empty() ? HeaderOf(response, "content-length") : range.substr(range.rfind('/') + 1);
  const std::optional<int64_t> size = length.empty() ? std::ssize(response.body) : ParseInteger(length);
  if (!size || *size < 0) Fail(ErrorKind::kIo, "the store gives {} as its size", Quote(length));
  const std::string modified = HeaderOf(response, "last-modified");
  if (modified.empty()) Fail(ErrorKind::kIo, "the answer has no Last-Modified. Is the endpoint that of a store?");
  return {.size = *size, .modified_ms = ParseStoreTime(modified), .version = WithoutQuotes(HeaderOf(response, "etag"))};
}

ObjectBytes BytesFromResponse(HttpResponse response, ByteRange range) {
  if (response.status == 416) return {};
  ObjectInfo info = InfoFromHeaders(response);
  if (response.status == 200) {  // The whole object.
    response.body.erase(0, range.offset);
  } else if (!HeaderOf(response, "content-range").starts_with(Format("bytes {}-", range.offset))) {
    Fail(ErrorKind::kIo, "the store answers with other bytes than were asked for");
  }
  if (std::ssize(response.body) > range.length) response.body.resize(range.length);
  return {.bytes = std::move(response.body), .info = std::move(info)};
}

int64_t ParseStoreTime(const std::string& text) {
  if (const std::optional<DateTime> time = ParseDateTime(text)) return time->seconds * 1000;
  const time_t seconds = curl_getdate(text.c_str(), nullptr);
  if (seconds < 0) Fail(ErrorKind::kIo, "the store gives {} as a time", Quote(text));
  return seconds * 1000;
}

std::string WithoutQuotes(std::string_view etag) {
  std::string bare(etag.substr(etag.starts_with("W/") ? 2 : 0));
  std::erase(bare, '"');
  return bare;
}

void FailWithStatus(const HttpClient& client, int status, std::string_view detail) {
  constexpr size_t kLongestDetail = 400;
  std::string line(detail.substr(0, std::min(detail.find('\n'), kLongestDetail)));
  std::erase_if(line, [](unsigned char byte) { return byte < ' '; });
  const std::string message = Format("{} answers {}{}{}", client.url(), status, line.empty() ? "" : " ", line);
  if (status == 401 || status == 403) throw CredentialsRefused(message + " (check the credentials and their rights)");
  if (status == 404) throw Error(ErrorKind::kNotFound, message);
  const bool passes = status == 408 || status == 429 || (status >= 500 && status != 501 && status != 507);
  throw Error(passes ? ErrorKind::kUnavailable : ErrorKind::kIo, message);
}

}  // namespace calve
