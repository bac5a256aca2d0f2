#include "base/listener/http_listener.h"

// NOLINTBEGIN(*-macro-usage): the library's settings.
#define CPPHTTPLIB_OPENSSL_SUPPORT
#define CPPHTTPLIB_LISTEN_BACKLOG 1024
#define CPPHTTPLIB_KEEPALIVE_TIMEOUT_CHECK_INTERVAL_USECOND 100000
// NOLINTEND(*-macro-usage)
#include <httplib.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <condition_variable>
#include <deque>
#include <limits>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#include "base/error.h"

namespace calve {
namespace {

constexpr size_t kMostWaitingConnections = 1024;

// Has a thread for every connection, up to a limit. The library's pool counts a thread as idle until it has woken, and
// so leaves most of a burst of connections waiting for others to be closed.
class ConnectionThreads final : public httplib::TaskQueue {
 public:
  explicit ConnectionThreads(size_t most) : most_(most) {}

  bool enqueue(std::function<void()> connection) override {
    const std::scoped_lock lock(mutex_);
    if (waiting_.size() >= kMostWaitingConnections) return false;
    if (busy_ + waiting_.size() >= threads_.size() && threads_.size() < most_) {
      try {
        threads_.emplace_back([this](const std::stop_token& stop) { Work(stop); });
      } catch (const std::system_error&) {
        return false;
      }
    }
    waiting_.push_back(std::move(connection));
    arrived_.notify_one();
    return true;
  }

  void shutdown() override { threads_.clear(); }

 private:
  void Work(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (arrived_.wait(lock, stop, [this] { return !waiting_.empty(); })) {
      const std::function<void()> connection = std::move(waiting_.front());
      waiting_.pop_front();
      ++busy_;
      lock.unlock();
      connection();
      lock.lock();
      --busy_;
    }
  }

  size_t most_;
  std::mutex mutex_;
  std::condition_variable_any arrived_;
  std::deque<std::function<void()>> waiting_;
  size_t busy_ = 0;
  std::vector<std::jthread> threads_;  // The accepting thread's alone. Last, so that they end before what they use.
};

std::unique_ptr<httplib::Server> NewServer(const ListenerOptions& options) {
  if (options.certificate_file.empty() && options.key_file.empty()) return std::make_unique<httplib::Server>();
  for (const std::string& file : {options.certificate_file, options.key_file}) {
    if (access(file.c_str(), R_OK) != 0) {
      Fail(ErrorKind::kUsage, "cannot read {}: {}", Quote(file), std::generic_category().message(errno));
    }
  }
  // Without a passphrase, OpenSSL would ask the terminal for one.
  auto server = std::make_unique<httplib::SSLServer>(options.certificate_file.c_str(), options.key_file.c_str(),
                                                     nullptr, nullptr, "none");
  if (!server->is_valid()) {
    Fail(ErrorKind::kUsage,
         "{} and {} are not a certificate and its key. Both must be PEM, the key without a passphrase",
         Quote(options.certificate_file), Quote(options.key_file));
  }
  return server;
}

void ConfigureServer(httplib::Server& server, const ListenerOptions& options) {
  // The library's default is SO_REUSEPORT, under which two processes would share a port and each get half the requests.
  server.set_socket_options([](socket_t socket) {
    const int yes = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  });
  server.set_tcp_nodelay(true);
  server.new_task_queue = [most = options.most_connections] { return new ConnectionThreads(most); };
  server.set_keep_alive_max_count(options.most_requests_on_connection);
  server.set_keep_alive_timeout(options.patience.count());
  server.set_read_timeout(options.patience.count());
  server.set_write_timeout(options.patience.count());
  server.set_payload_max_length(std::numeric_limits<int64_t>::max());  // Each handler has its own limit.
}

std::optional<std::string> ReceiveBody(const httplib::Request& request, const httplib::ContentReader& reader,
                                       int64_t most_bytes) {
  if (request.is_multipart_form_data()) Fail(ErrorKind::kInvalid, "a multipart body is not accepted");
  std::string body;
  bool fits = request.get_header_value_u64("Content-Length") <= static_cast<uint64_t>(most_bytes);
  // What is over the limit is read and dropped, since most clients hear no answer until they have sent it all.
  const bool is_whole = reader([&](const char* bytes, size_t size) {
    fits = fits && body.size() + size <= static_cast<uint64_t>(most_bytes);
    if (fits) body.append(bytes, size);
    return true;
  });
  if (!fits) return std::nullopt;
  if (!is_whole) Fail(ErrorKind::kInvalid, "the body of the request is incomplete, or compressed");
  return body;
}

void Answer(const HttpListener::Handler& handler, const httplib::Request& request, httplib::Response& response,
            const httplib::ContentReader* reader) {
  const std::string_view target = request.target;
  const size_t query = std::min(target.find('?'), target.size());
  IncomingRequest incoming{.method = request.method,
                           .path = std::string(target.substr(0, query)),
                           .query = ParseForm(target.substr(std::min(query + 1, target.size())))};
  for (const auto& [name, value] : request.headers) incoming.headers.emplace(ToLower(name), value);
  incoming.read_body = [&](int64_t most_bytes) {
    return reader != nullptr ? ReceiveBody(request, *reader, most_bytes) : std::string();
  };
  OutgoingResponse outgoing = handler(incoming);
  response.status = outgoing.status;
  for (const auto& [name, value] : outgoing.headers) response.set_header(name, value);
  if (!outgoing.content_type.empty()) response.set_content(std::move(outgoing.body), outgoing.content_type);
}

// After a head that it cannot parse, the library answers 400 and goes on reading, so the body would pass for the next
// request, free of the headers that a browser puts on another site's calls. Only a failed answer makes it hang up.
void HangUpAfterMalformedRequests(httplib::Server& server) {
  server.set_error_handler([](const httplib::Request&, httplib::Response& response) {
    using Routing = httplib::Server::HandlerResponse;
    if (response.status != httplib::BadRequest_400 || !response.body.empty()) return Routing::Unhandled;
    static constexpr std::string_view kText = "the request is not valid HTTP, or one of its headers is over 8 KiB\n";
    response.set_content_provider(kText.size(), "text/plain", [](size_t, size_t, httplib::DataSink& sink) {
      sink.write(kText.data(), kText.size());
      return false;
    });
    return Routing::Handled;
  });
}

void RouteAllTo(httplib::Server& server, const HttpListener::Handler& handler) {
  using Routing = httplib::Server::HandlerResponse;
  server.set_pre_routing_handler([&handler](const httplib::Request& request, httplib::Response& response) {
    auto& amended = const_cast<httplib::Request&>(request);  // NOLINT(*-const-cast)
    // For a range that does not fit, the library would turn the answer to a change that was made into a refusal.
    amended.ranges.clear();
    // It would take all that follows a DELETE without a length for its body, and so swallow the next request.
    if (!request.has_header("Content-Length") && !request.has_header("Transfer-Encoding")) {
      amended.set_header("Content-Length", "0");
    }
    if (request.method == "POST") return Routing::Unhandled;
    Answer(handler, request, response, nullptr);
    return Routing::Handled;
  });
  const std::string any_path = R"([\s\S]*)";
  server.Post(any_path,
              [&handler](const httplib::Request& request, httplib::Response& response,
                         const httplib::ContentReader& reader) { Answer(handler, request, response, &reader); });
  server.Post(any_path, [&handler](const httplib::Request& request, httplib::Response& response) {
    Answer(handler, request, response, nullptr);
  });
}

}  // namespace

struct HttpListener::State {
  Handler handler;
  std::unique_ptr<httplib::Server> server;
  std::jthread accepting;
};

HttpListener::HttpListener(const ListenerOptions& options, Handler handler)
    : state_(std::make_unique<State>(std::move(handler), NewServer(options))) {
  httplib::Server& server = *state_->server;
  ConfigureServer(server, options);
  HangUpAfterMalformedRequests(server);
  RouteAllTo(server, state_->handler);
  const std::string& host = options.host;
  errno = 0;
  int port = options.port;
  if (port == 0) {
    port = server.bind_to_any_port(host);
  } else if (!server.bind_to_port(host, port)) {
    port = -1;
  }
  if (port < 0) throw Error(ErrorKind::kIo, errno != 0 ? std::generic_category().message(errno) : "no such address");
  url_ = Format("{}://{}:{}", options.key_file.empty() ? "http" : "https",
                host.contains(':') ? Format("[{}]", host) : host, port);
  state_->accepting = std::jthread([&server] { server.listen_after_bind(); });
  server.wait_until_ready();  // Before that, stop() would do nothing.
}

HttpListener::~HttpListener() { state_->server->stop(); }

std::string DecodeUrlText(std::string_view text) { return httplib::decode_query_component(std::string(text), true); }

TextMap ParseForm(std::string_view text) {
  TextMap fields;
  for (const std::string& field : Split(text, '&')) {
    if (field.empty()) continue;
    const size_t equals = field.find('=');
    fields.emplace(DecodeUrlText(field.substr(0, equals)),
                   equals == std::string::npos ? "" : DecodeUrlText(field.substr(equals + 1)));
  }
  return fields;
}

}  // namespace calve
