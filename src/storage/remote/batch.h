#pragma once

#include <span>
#include <string>

#include "base/http_client.h"

// Many requests in one multipart message, as Azure and Google take them.
namespace calve {

inline constexpr const char* kBatchContentType = "multipart/mixed; boundary=batch_calve";

// The requests have no bodies, and their paths are whole.
std::string BatchBody(std::span<const HttpRequest> requests);

// Whether the answer has `count` parts, each of which says that its object was deleted or was not there.
bool AllWereDeleted(const HttpResponse& response, size_t count);

}  // namespace calve
