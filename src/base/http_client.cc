#include "base/http_client.h"

#include <curl/curl.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <new>
#include <utility>

#include "base/error.h"
#include "base/version.h"

namespace calve {
namespace {

using CurlUrl = std::unique_ptr<CURLU, decltype(&curl_url_cleanup)>;
using CurlList = std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)>;

std::string UrlPart(const CurlUrl& url, CURLUPart part, unsigned int flags = 0) {
  char* text = nullptr;
  if (curl_url_get(url.get(), part, &text, flags) != CURLUE_OK) return "";
  const std::unique_ptr<char, decltype(&curl_free)> owned(text, curl_free);
  return text;
}

CurlList HeaderList(const HttpHeaders& headers) {
  constexpr std::string_view kLineBreakers("\r\n\0", 3);
  CurlList list(curl_slist_append(nullptr, "Expect:"), curl_slist_free_all);
  for (const auto& [name, value] : headers) {
    const std::string line = Format("{}: {}", name, value);
    if (name.empty() || name.contains(':') || line.find_first_of(kLineBreakers) != std::string::npos) {
      Fail(ErrorKind::kUsage, "the HTTP header {} has a character that a header cannot hold", Quote(name));
    }
    if (!list || curl_slist_append(list.get(), line.c_str()) == nullptr) throw std::bad_alloc();
  }
  return list;
}

struct Transfer {
  const HttpRequest* request = nullptr;
  size_t room = 0;
  HttpResponse response;
  bool sent = false;

  // When a kept connection dies without an answer, libcurl sends the request again by itself. The server may have acted
  // on the first, and would refuse the second as if nothing had happened.
  static int MaySend(void* self, char*, char*, int, int) noexcept {
    auto& transfer = *static_cast<Transfer*>(self);
    const bool only_reads = transfer.request->method == "GET" || transfer.request->method == "HEAD";
    return std::exchange(transfer.sent, true) && !only_reads ? CURL_PREREQFUNC_ABORT : CURL_PREREQFUNC_OK;
  }

  static size_t TakeBody(char* bytes, size_t /*one*/, size_t count, void* self) noexcept {
    auto& transfer = *static_cast<Transfer*>(self);
    if (count > transfer.room) return CURL_WRITEFUNC_ERROR;
    transfer.room -= count;
    transfer.response.body.append(bytes, count);
    return count;
  }

  static int IsCancelled(void* self, curl_off_t, curl_off_t, curl_off_t, curl_off_t) noexcept {
    const auto& cancelled = static_cast<Transfer*>(self)->request->cancelled;
    return cancelled && cancelled() ? 1 : 0;
  }
};

bool NeedsSomeoneToAct(CURLcode code) {
  return code == CURLE_SSL_CERTPROBLEM || code == CURLE_URL_MALFORMAT || code == CURLE_UNSUPPORTED_PROTOCOL;
}

}  // namespace

HttpClient::HttpClient(HttpOptions options) : options_(std::move(options)) {
  const CurlUrl url(curl_url(), curl_url_cleanup);
  const bool parses = curl_url_set(url.get(), CURLUPART_URL, options_.base_url.c_str(), 0) == CURLUE_OK;
  const std::string scheme = UrlPart(url, CURLUPART_SCHEME);
  // A slash in a password would make the user a host and the rest a path.
  if (!parses || (scheme != "http" && scheme != "https") || UrlPart(url, CURLUPART_PATH).contains('@') ||
      options_.base_url.find_first_of("?#") != std::string::npos) {
    Fail(ErrorKind::kUsage,
         "the URL must have the form http[s]://[USER:PASSWORD@]HOST[:PORT][/PATH], with any / ? # or @ in a password "
         "percent-encoded");
  }
  const std::string user = UrlPart(url, CURLUPART_USER, CURLU_URLDECODE);
  if (options_.basic_auth.empty() && !user.empty()) {
    options_.basic_auth = Format("{}:{}", user, UrlPart(url, CURLUPART_PASSWORD, CURLU_URLDECODE));
  }
  curl_url_set(url.get(), CURLUPART_USER, nullptr, 0);
  curl_url_set(url.get(), CURLUPART_PASSWORD, nullptr, 0);
  options_.base_url = UrlPart(url, CURLUPART_URL);
  while (options_.base_url.ends_with('/')) options_.base_url.pop_back();
}

HttpClient::Handle HttpClient::Borrow() {
  const std::scoped_lock lock(mutex_);
  if (idle_.empty()) idle_.emplace_back(curl_easy_init(), curl_easy_cleanup);
  Handle handle = std::move(idle_.back());
  idle_.pop_back();
  if (!handle) throw std::bad_alloc();
  return handle;
}

HttpResponse HttpClient::Send(const HttpRequest& request) {
  Assert(request.path.starts_with('/'), "a path that could change the host");
  const CurlList headers = HeaderList(request.headers);
  Transfer transfer{.request = &request, .room = static_cast<size_t>(options_.most_body_bytes)};
  std::array<char, CURL_ERROR_SIZE> cause{};  // Outlives the handle.
  Handle handle = Borrow();
  CURL* curl = handle.get();
  const auto set = [curl](CURLoption option, auto value) {
    if (curl_easy_setopt(curl, option, value) != CURLE_OK) Fail(ErrorKind::kIo, "cannot set up an HTTP request");
  };
  set(CURLOPT_URL, (url() + request.path).c_str());
  set(CURLOPT_PATH_AS_IS, 1L);
  set(CURLOPT_CUSTOMREQUEST, request.method.c_str());
  set(CURLOPT_NOBODY, request.method == "HEAD" ? 1L : 0L);
  if (!request.body.empty() || request.method == "POST" || request.method == "PUT") {
    set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
    set(CURLOPT_POSTFIELDS, request.body.data());
  }
  set(CURLOPT_HTTPHEADER, headers.get());
  set(CURLOPT_USERAGENT, Format("calve/{}", Version()).c_str());
  if (!options_.basic_auth.empty()) set(CURLOPT_USERPWD, options_.basic_auth.c_str());
  const std::string& ca_file = options_.ca_file.empty() ? SystemCaFile() : options_.ca_file;
  if (!ca_file.empty()) set(CURLOPT_CAINFO, ca_file.c_str());
  if (!options_.proxy.empty()) set(CURLOPT_PROXY, options_.proxy.c_str());
  if (options_.stall_timeout > Milliseconds::zero()) {
    set(CURLOPT_LOW_SPEED_LIMIT, 1L);
    set(CURLOPT_LOW_SPEED_TIME, std::chrono::ceil<std::chrono::seconds>(options_.stall_timeout).count());
  }
  set(CURLOPT_ERRORBUFFER, cause.data());
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_CONNECTTIMEOUT_MS, options_.connect_timeout.count());
  set(CURLOPT_TIMEOUT_MS, options_.timeout.count());
  set(CURLOPT_WRITEFUNCTION, &Transfer::TakeBody);
  set(CURLOPT_WRITEDATA, &transfer);
  set(CURLOPT_PREREQFUNCTION, &Transfer::MaySend);
  set(CURLOPT_PREREQDATA, &transfer);
  set(CURLOPT_XFERINFOFUNCTION, &Transfer::IsCancelled);
  set(CURLOPT_XFERINFODATA, &transfer);
  set(CURLOPT_NOPROGRESS, 0L);

  const CURLcode code = curl_easy_perform(curl);
  if (code == CURLE_WRITE_ERROR) {
    Fail(ErrorKind::kIo, "{} answers with more than {}", url(), FormatByteSize(options_.most_body_bytes));
  }
  if (code == CURLE_ABORTED_BY_CALLBACK && !(request.cancelled && request.cancelled())) {
    Fail(ErrorKind::kUnavailable, "{} closed the connection without an answer", url());
  }
  if (code == CURLE_SSL_CACERT_BADFILE) {
    Fail(ErrorKind::kIo, "cannot reach {}: no CA certificate can be read from {}", url(), ca_file);
  }
  if (code == CURLE_PEER_FAILED_VERIFICATION) {
    Fail(ErrorKind::kIo, "cannot reach {}: its certificate is not trusted: {}", url(), cause.data());
  }
  if (code != CURLE_OK) {
    Fail(NeedsSomeoneToAct(code) ? ErrorKind::kIo : ErrorKind::kUnavailable, "cannot reach {}: {}", url(),
         curl_easy_strerror(code));
  }
  long status = 0;
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
  transfer.response.status = static_cast<int>(status);
  for (curl_header* header = nullptr; (header = curl_easy_nextheader(curl, CURLH_HEADER, -1, header)) != nullptr;) {
    transfer.response.headers[ToLower(header->name)] = header->value;
  }
  curl_easy_reset(curl);
  const std::scoped_lock lock(mutex_);
  idle_.push_back(std::move(handle));
  return std::move(transfer.response);
}

const std::string& SystemCaFile() {
  // The path built into libcurl is that of the machine that built it.
  static const std::string kFile = []() -> std::string {
    if (const char* chosen = secure_getenv("SSL_CERT_FILE"); chosen != nullptr && *chosen != '\0') return chosen;
    for (const char* path : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                             "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
      if (access(path, R_OK) == 0) return path;
    }
    return "";
  }();
  return kFile;
}

std::string EscapeForUrl(std::string_view text) {
  if (text.empty()) return "";
  const std::unique_ptr<char, decltype(&curl_free)> escaped(
      curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())), curl_free);
  if (!escaped) throw std::bad_alloc();
  return escaped.get();
}

}  // namespace calve
