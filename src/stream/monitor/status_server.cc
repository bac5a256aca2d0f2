#include "stream/monitor/status_server.h"

#include "base/error.h"
#include "stream/monitor/status.h"

namespace calve {
namespace {

OutgoingResponse StatusText(int status, const std::string& line) {
  return {.status = status, .content_type = "text/plain; charset=utf-8", .body = line + "\n"};
}

OutgoingResponse StatusPage(IngestStatus& status, const IncomingRequest& request) {
  const std::string path = request.method == "GET" || request.method == "HEAD" ? request.path : "";
  if (path == "/metrics") return {.content_type = "text/plain; version=0.0.4; charset=utf-8", .body = status.Metrics()};
  if (path == "/healthz") return StatusText(200, "alive");
  if (path != "/readyz") return StatusText(404, "See /metrics, /healthz and /readyz");
  const std::vector<std::string> obstacles = status.Obstacles();
  return obstacles.empty() ? StatusText(200, "ready") : StatusText(503, Join(obstacles, "\n"));
}

}  // namespace

StatusServer::StatusServer(IngestStatus& status, const std::string& host, int port) {
  try {
    // By the defaults no connection lingers, so none keeps a liveness probe waiting.
    listener_ = std::make_unique<HttpListener>(
        ListenerOptions{.host = host, .port = port},
        [&status](const IncomingRequest& request) { return StatusPage(status, request); });
  } catch (const Error& error) {
    Fail(ErrorKind::kIo, "cannot serve metrics on port {} of {}: {}. Choose another --metrics-port or --metrics-host",
         port, Quote(host), error.what());
  }
}

}  // namespace calve
