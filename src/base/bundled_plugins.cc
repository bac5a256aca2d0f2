#include <curl/curl.h>
#include <dlfcn.h>
#include <unistd.h>

#include <cstdlib>
#include <string>

namespace calve {
namespace {

// Libraries look for their plug-ins where they were installed, and a bundle (tools/package/bundle.py) can lie anywhere.
// Only the environment can tell them. This runs at load, before any thread of ours.
[[gnu::constructor]] void ProvideBundledPlugins() {
  Dl_info library{};  // Any bundled one will do. The program's own path may be relative, or a link.
  if (dladdr(reinterpret_cast<void*>(&curl_version), &library) == 0) return;
  const std::string path = library.dli_fname;
  if (!path.starts_with('/')) return;
  const std::string root = path.substr(0, path.rfind('/')) + "/../";
  if (access((root + "lib/sasl2").c_str(), F_OK) != 0) return;
  setenv("MARIADB_PLUGIN_DIR", (root + "lib/mariadb/plugin").c_str(), /*replace=*/0);
  setenv("SASL_PATH", (root + "lib/sasl2").c_str(), /*replace=*/0);
}

}  // namespace
}  // namespace calve
