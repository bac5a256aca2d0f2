#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

// The HTTP server of every command that has one. Only this folder includes the library, which is slow to compile and
// must be configured alike wherever it is.
namespace calve {

using TextMap = std::map<std::string, std::string, std::less<>>;

struct IncomingRequest {
  std::string method;
  std::string path;  // As it was sent: not decoded.
  TextMap query;     // Decoded.
  TextMap headers;   // By their names in lower case.

  // Receives the body, once; nothing if it is larger than the limit. One that is broken off is a kInvalid error. A body
  // that is not asked for is never held in memory.
  std::function<std::optional<std::string>(int64_t most_bytes)> read_body;
};

struct OutgoingResponse {
  int status = 200;
  std::string content_type;
  std::string body;
  TextMap headers;
};

struct ListenerOptions {
  std::string host;
  int port = 0;  // 0 takes any that is free.

  // With both, in PEM form, it speaks only TLS.
  std::string certificate_file;
  std::string key_file;

  // A connection holds a thread for as long as it is open.
  size_t most_connections = 32;
  size_t most_requests_on_connection = 1;
  std::chrono::seconds patience{2};  // With a connection on which nothing moves.
};

// While it lives, answers requests on threads of its own. Its end waits for the requests under way.
class HttpListener {
 public:
  using Handler = std::function<OutgoingResponse(const IncomingRequest&)>;

  // An address that cannot be had is a kIo error that gives only the cause; an unusable certificate or key is kUsage.
  HttpListener(const ListenerOptions& options, Handler handler);
  ~HttpListener();
  HttpListener(const HttpListener&) = delete;
  HttpListener& operator=(const HttpListener&) = delete;

  // As "http://127.0.0.1:9464".
  const std::string& url() const { return url_; }

 private:
  struct State;
  std::unique_ptr<State> state_;
  std::string url_;
};

// Undoes percent-encoding, and takes + for a space, as forms and Java's clients mean it.
std::string DecodeUrlText(std::string_view text);

// The fields of a query string, or of a form sent as one. Of two with one name, the first counts.
TextMap ParseForm(std::string_view text);

}  // namespace calve
