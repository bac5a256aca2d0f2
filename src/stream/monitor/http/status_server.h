#pragma once

#include <memory>
#include <string>

namespace calve {

class IngestStatus;

// While it lives, answers /metrics, /healthz and /readyz over HTTP, on threads of its own.
class StatusServer {
 public:
  // Port 0 takes any that is free. An address that cannot be had is a kIo error.
  StatusServer(IngestStatus& status, const std::string& host, int port);
  ~StatusServer();
  StatusServer(const StatusServer&) = delete;
  StatusServer& operator=(const StatusServer&) = delete;

  // As "http://127.0.0.1:9464".
  const std::string& url() const { return url_; }

 private:
  struct State;
  std::unique_ptr<State> state_;
  std::string url_;
};

}  // namespace calve
