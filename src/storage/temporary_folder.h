#pragma once

#include <cstdlib>
#include <string>

namespace calve {

// Where temporary files go: `chosen`, or if that is empty, the system's folder for them.
inline std::string TemporaryFolder(const std::string& chosen) {
  if (!chosen.empty()) return chosen;
  const char* folder = secure_getenv("TMPDIR");
  return folder != nullptr && *folder != '\0' ? folder : "/tmp";
}

}  // namespace calve
