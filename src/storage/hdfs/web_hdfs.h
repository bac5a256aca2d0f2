#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/http_client.h"
#include "storage/remote/object_store.h"

namespace calve {

// An exception that the server names, such as FileAlreadyExistsException.
class HdfsRefusal : public Error {
 public:
  HdfsRefusal(const Error& error, std::string_view exception) : Error(error), exception_(std::string(exception)) {}
  bool Is(std::string_view exception) const { return exception_.what() == exception; }

 private:
  std::runtime_error exception_;  // Unlike a string, it is copied without throwing.
};

// The WebHDFS protocol: finds the active name node, and follows it to a data node. Thread-safe.
class WebHdfs {
 public:
  explicit WebHdfs(const StoreSettings& settings);

  // `operation` is the query from the operation's name on, as in "OPEN&offset=4". Returns the body of the answer.
  std::string Call(const char* method, const std::string& key, const std::string& operation,
                   std::optional<std::string_view> body = std::nullopt);

 private:
  HttpResponse AskNameNode(const HttpRequest& request, std::shared_ptr<HttpClient>& asked);
  [[noreturn]] void FailFor(const HttpClient& server, const HttpResponse& response) const;

  StorageProperties properties_;
  std::string token_;
  std::string identity_;  // The end of each query.
  std::vector<std::shared_ptr<HttpClient>> name_nodes_;
  std::atomic<size_t> active_ = 0;
};

}  // namespace calve
