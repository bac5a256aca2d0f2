#include "storage/remote/batch.h"

#include "base/text.h"

namespace calve {

std::string BatchBody(std::span<const HttpRequest> requests) {
  std::string body;
  for (int number = 0; const HttpRequest& request : requests) {
    body += "--batch_calve\r\nContent-Type: application/http\r\nContent-Transfer-Encoding: binary\r\n";
    body += Format("Content-ID: {}\r\n\r\n{} {} HTTP/1.1\r\n", number++, request.method, request.path);
    for (const auto& [name, value] : request.headers) body += Format("{}: {}\r\n", name, value);
    body += "Content-Length: 0\r\n\r\n";
  }
  return body + "--batch_calve--\r\n";
}

bool AllWereDeleted(const HttpResponse& response, size_t count) {
  size_t deleted = 0;
  for (const std::string& line : Split(response.body, '\n')) {
    if (line.starts_with("HTTP/1.1 20") || line.starts_with("HTTP/1.1 404")) ++deleted;
  }
  return response.status / 100 == 2 && deleted == count;
}

}  // namespace calve
