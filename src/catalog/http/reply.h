#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/http_client.h"
#include "base/json_reader.h"

namespace calve {

// What came of a call to a catalog's server.
struct ServiceReply {
  int status = 0;  // 0 if no reply came.
  HttpHeaders headers;
  std::string body;
  std::string type;   // The server's name for the fault. Empty if it gave none, as a proxy or another service would.
  std::string cause;  // For people, without secrets: the call and, unless it is ok(), what went wrong.

  // It is not ok(), yet the server may have acted on the call or on an earlier sending of it, whatever the status.
  bool in_doubt = false;

  bool ok() const { return status == 200 || status == 201 || status == 204; }
  bool is_passing() const { return status == 0 || status == 408 || status == 429 || (status >= 500 && status != 501); }

  // Unless it is ok(): kUnavailable for a passing fault, kInvalid for a request that was found wrong, and else kIo.
  void Check() const;

  // Checks, and returns what `read` makes of the JSON in the body.
  template <typename Read>
  auto ReadJson(const Read& read) const {
    Check();
    try {
      const JsonDocument document(body);
      return read(document.root());
    } catch (const Error& error) {
      throw error.At(cause);
    }
  }
};

// Knows the error bodies of Iceberg's REST protocol, of Nessie and of OAuth2. Any of `secrets` that the server repeats
// is masked.
ServiceReply ReplyFrom(HttpResponse response, const HttpRequest& request, std::string_view base_url,
                       const std::vector<std::string>& secrets);

}  // namespace calve
