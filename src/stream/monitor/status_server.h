#pragma once

#include <memory>
#include <string>

#include "base/listener/http_listener.h"

namespace calve {

class IngestStatus;

// While it lives, answers /metrics, /healthz and /readyz over HTTP, on threads of its own.
class StatusServer {
 public:
  // Port 0 takes any that is free. An address that cannot be had is a kIo error.
  StatusServer(IngestStatus& status, const std::string& host, int port);

  // As "http://127.0.0.1:9464".
  const std::string& url() const { return listener_->url(); }

 private:
  std::unique_ptr<HttpListener> listener_;
};

}  // namespace calve
