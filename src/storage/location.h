#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace calve {

// SCHEME://AUTHORITY/KEY. Nothing in it is percent-decoded.
struct RemoteLocation {
  std::string scheme;     // In lower case.
  std::string authority;  // A bucket, CONTAINER@ACCOUNT.HOST, or a name node.
  std::string key;        // Without the slash before it.
};

// Nothing for a path or a file: URI.
std::optional<RemoteLocation> ParseRemoteLocation(std::string_view location);

inline bool IsRemote(std::string_view location) { return ParseRemoteLocation(location).has_value(); }

// The one of a store's schemes that stands for all: s3 for s3a, abfs for wasbs. Others are returned as they are.
std::string_view MainScheme(std::string_view scheme);

// A folder or file that a user named, as it is written into tables: a path becomes an absolute file: URI, and a remote
// location only loses its last slashes, since other engines may know its store by that spelling alone.
std::string LocationToRecord(const std::string& location);

}  // namespace calve
