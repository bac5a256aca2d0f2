#include "calve/process.h"

#include <arrow/memory_pool.h>

#include <cstdlib>

#include "base/error.h"
#include "base/log.h"
#include "base/version.h"

namespace calve::api {
namespace {

// The process is not ours. Arrow's own allocator crashes once the thread that loaded it has ended, and only the
// environment chooses another. It is put back, since the host may load an Arrow of its own.
[[gnu::constructor]] void PrepareLibrary() {
  ThrowOnBrokenInvariants();
  constexpr const char* kPool = "ARROW_DEFAULT_MEMORY_POOL";
  if (std::getenv(kPool) != nullptr) return;
  setenv(kPool, "system", /*replace=*/0);
  arrow::default_memory_pool();
  unsetenv(kPool);
}

}  // namespace

std::string Version() { return std::string(calve::Version()); }

void SetLogHandler(std::function<void(bool is_warning, std::string_view)> handler) {
  if (!handler) {
    SetLogSink(LogToStandardError);
    return;
  }
  SetLogSink([handler = std::move(handler)](LogLevel level, std::string_view message) {
    handler(level != LogLevel::kNotice, message);
  });
}

}  // namespace calve::api
