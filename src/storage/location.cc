#include "storage/location.h"

#include "base/text.h"
#include "storage/local_storage.h"

namespace calve {

std::optional<RemoteLocation> ParseRemoteLocation(std::string_view location) {
  const size_t scheme_end = location.find("://");
  if (scheme_end == std::string_view::npos || location.find('/') < scheme_end || location.starts_with("file:")) {
    return std::nullopt;
  }
  const std::string_view rest = location.substr(scheme_end + 3);
  const size_t slash = rest.find('/');
  return RemoteLocation{.scheme = ToLower(location.substr(0, scheme_end)),
                        .authority = std::string(rest.substr(0, slash)),
                        .key = slash == std::string_view::npos ? "" : std::string(rest.substr(slash + 1))};
}

std::string_view MainScheme(std::string_view scheme) {
  if (scheme == "s3a" || scheme == "s3n") return "s3";
  if (scheme == "abfss" || scheme == "wasb" || scheme == "wasbs") return "abfs";
  if (scheme == "gcs") return "gs";
  return scheme;
}

std::string LocationToRecord(const std::string& location) {
  if (!IsRemote(location)) return LocalLocation(LocalStorage()->Canonical(location));
  std::string trimmed = location;
  while (trimmed.ends_with('/') && !trimmed.ends_with("://")) trimmed.pop_back();
  return trimmed;
}

}  // namespace calve
