#include "stream/monitor/http/status_server.h"

#include <httplib.h>
#include <sys/socket.h>

#include <cerrno>
#include <system_error>
#include <thread>

#include "base/error.h"
#include "stream/monitor/status.h"

namespace calve {
namespace {

constexpr const char* kPlainText = "text/plain; charset=utf-8";

void Configure(httplib::Server& server) {
  // The library's default is SO_REUSEPORT, under which two jobs would share a port and each answer half the scrapes.
  server.set_socket_options([](socket_t socket) {
    const int yes = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  });
  // A connection holds a thread, so none may linger and keep a liveness probe waiting.
  server.new_task_queue = [] { return new httplib::ThreadPool(2, 32, 256); };
  server.set_keep_alive_max_count(1);
  server.set_keep_alive_timeout(2);
  server.set_read_timeout(2);
  server.set_write_timeout(2);
  server.set_payload_max_length(1024);
}

void AddPages(httplib::Server& server, IngestStatus& status) {
  server.Get("/metrics", [&status](const httplib::Request&, httplib::Response& response) {
    response.set_content(status.Metrics(), "text/plain; version=0.0.4; charset=utf-8");
  });
  server.Get("/healthz",
             [](const httplib::Request&, httplib::Response& response) { response.set_content("alive\n", kPlainText); });
  server.Get("/readyz", [&status](const httplib::Request&, httplib::Response& response) {
    const std::vector<std::string> obstacles = status.Obstacles();
    if (!obstacles.empty()) response.status = httplib::StatusCode::ServiceUnavailable_503;
    response.set_content((obstacles.empty() ? "ready" : Join(obstacles, "\n")) + "\n", kPlainText);
  });
  server.set_error_handler([](const httplib::Request&, httplib::Response& response) {
    if (response.status == httplib::StatusCode::NotFound_404)
      response.set_content("See /metrics, /healthz and /readyz\n", kPlainText);
  });
}

}  // namespace

struct StatusServer::State {
  httplib::Server server;
  std::jthread listener;
};

StatusServer::StatusServer(IngestStatus& status, const std::string& host, int port)
    : state_(std::make_unique<State>()) {
  httplib::Server& server = state_->server;
  Configure(server);
  AddPages(server, status);
  errno = 0;
  const int bound = port == 0 ? server.bind_to_any_port(host) : (server.bind_to_port(host, port) ? port : -1);
  if (bound < 0) {
    Fail(ErrorKind::kIo, "cannot serve metrics on port {} of {}: {}. Choose another --metrics-port or --metrics-host",
         port, Quote(host), errno != 0 ? std::generic_category().message(errno) : "no such address");
  }
  url_ = host.contains(':') ? Format("http://[{}]:{}", host, bound) : Format("http://{}:{}", host, bound);
  state_->listener = std::jthread([&server] { server.listen_after_bind(); });
  server.wait_until_ready();  // Before that, stop() would do nothing.
}

StatusServer::~StatusServer() { state_->server.stop(); }

}  // namespace calve
