#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "base/runtime.h"

namespace calve {

using HttpHeaders = std::map<std::string, std::string, std::less<>>;

struct HttpOptions {
  std::string base_url;    // http or https, perhaps with a user and password.
  std::string basic_auth;  // USER:PASSWORD, in place of those.
  std::string ca_file;     // The authorities to trust, in place of the system's.
  Milliseconds connect_timeout{5'000};
  Milliseconds timeout{30'000};
  int64_t most_body_bytes = int64_t{64} << 20;
  Milliseconds stall_timeout{0};  // Without a byte in either direction. 0: only `timeout` counts.
  std::string proxy;              // In place of the one that the environment names.
};

struct HttpRequest {
  std::string method = "GET";
  std::string path;  // Follows the base URL. It starts with a slash, and is escaped already.
  HttpHeaders headers;
  std::string body;
  std::function<bool()> cancelled;  // Asked about once a second.
};

struct HttpResponse {
  int status = 0;
  HttpHeaders headers;  // With names in lower case.
  std::string body;
};

// Requests to one service, over connections that are kept open. Thread-safe. It follows no redirect, so credentials
// reach no other host, and its errors hold none.
class HttpClient {
 public:
  // A URL that is malformed is a kUsage error.
  explicit HttpClient(HttpOptions options);

  // The base URL without its credentials.
  const std::string& url() const { return options_.base_url; }

  // Any status is a response. With none, the error is kUnavailable if the same call may work later, and the server may
  // then have acted on it. It is kIo if the server is not trusted or its answer is too large.
  HttpResponse Send(const HttpRequest& request);

 private:
  using Handle = std::unique_ptr<void, void (*)(void*)>;

  Handle Borrow();

  HttpOptions options_;
  std::mutex mutex_;
  std::vector<Handle> idle_;
};

// The file of the authorities that this machine trusts: SSL_CERT_FILE, or the system's. Empty if none is found.
const std::string& SystemCaFile();

// The text as one segment of a path, or one value of a query.
std::string EscapeForUrl(std::string_view text);

}  // namespace calve
