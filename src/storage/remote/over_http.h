#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "base/http_client.h"
#include "storage/properties.h"
#include "storage/remote/object_store.h"

// What stores that speak HTTP have in common.
namespace calve {

// A client for `base_url`, with the options FAMILY.ca-file, .proxy-uri, .connect-timeout and .request-timeout. The
// process shares one for each set of options, so that connections outlive a table's credentials.
std::shared_ptr<HttpClient> StoreClient(const std::string& base_url, const StorageProperties& properties,
                                        std::string_view family);

// A key as the path of a URL: all is escaped but its slashes.
std::string EscapeKey(std::string_view key);

// "" if the response has none. `name` is in lower case.
std::string HeaderOf(const HttpResponse& response, std::string_view name);

std::string RangeHeader(ByteRange range);

// From Content-Range or Content-Length, Last-Modified and ETag.
ObjectInfo InfoFromHeaders(const HttpResponse& response);

// The answer to a GET of `range`, with the status 200, 206 or 416.
ObjectBytes BytesFromResponse(HttpResponse response, ByteRange range);

// Milliseconds since 1970, cut to whole seconds, from an HTTP date or ISO 8601. kIo if it is neither.
int64_t ParseStoreTime(const std::string& text);

std::string WithoutQuotes(std::string_view etag);

// Throws what the status calls for: CredentialsRefused, kNotFound, kUnavailable or kIo. `detail` is the store's own
// code and message, and must hold no secret.
[[noreturn]] void FailWithStatus(const HttpClient& client, int status, std::string_view detail);

}  // namespace calve
