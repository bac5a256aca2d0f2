#include "data/orc/orc_library.h"

#include <dlfcn.h>
#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <new>
#include <string>

#include "base/error.h"
#include "spec/type.h"
#include "storage/storage.h"

namespace calve {
namespace {

bool HasTimeZones(const std::string& folder) { return access((folder + "/GMT").c_str(), R_OK) == 0; }

std::string UsualTimeZoneFolder() {
  if (const char* folder = std::getenv("TZDIR")) return folder;
  const char* conda = std::getenv("CONDA_PREFIX");
  return Format("{}/share/zoneinfo", conda != nullptr ? conda : "/usr");
}

// The library reads even GMT from a time zone database, which only the environment can point it to. Where it would find
// none, it gets the one installed beside it. This runs at load, because setenv() is unsafe once there are threads.
[[gnu::constructor]] void ProvideTimeZones() {
  Dl_info library{};
  if (HasTimeZones(UsualTimeZoneFolder()) || dladdr(orc::getDefaultPool(), &library) == 0) return;
  const std::string bundled = Format("{}/../share/zoneinfo", ParentOf(library.dli_fname));
  if (HasTimeZones(bundled)) setenv("TZDIR", bundled.c_str(), 1);
}

}  // namespace

char* OrcMemory::malloc(uint64_t size) {
  if (held_ > limit_ || size > static_cast<uint64_t>(limit_ - held_)) {
    Fail(ErrorKind::kInvalid, "decoding it takes more than {}. If the file is sound, raise --max-block-size",
         FormatByteSize(limit_));
  }
  void* bytes = std::malloc(size);
  if (bytes == nullptr) throw std::bad_alloc();
  held_ += static_cast<int64_t>(malloc_usable_size(bytes));
  return static_cast<char*>(bytes);
}

void OrcMemory::free(char* bytes) {
  held_ -= static_cast<int64_t>(malloc_usable_size(bytes));
  std::free(bytes);
}

}  // namespace calve

namespace orc {

// The dynamic linker puts this in place of the library's function, which takes seconds for each value whose stored
// scale is damaged, and overflows in silence.
// NOLINTNEXTLINE(readability-identifier-naming)
[[gnu::visibility("default")]] void scaleInt128(Int128& value, uint32_t scale, uint32_t stored_scale) {
  if (stored_scale == scale) return;
  bool damaged = std::max(scale, stored_scale) > calve::kMaxDecimalPrecision;
  if (!damaged) {
    const int32_t digits = static_cast<int32_t>(scale) - static_cast<int32_t>(stored_scale);
    value =
        digits > 0 ? scaleUpInt128ByPowerOfTen(value, digits, damaged) : scaleDownInt128ByPowerOfTen(value, -digits);
  }
  if (damaged) calve::Fail(calve::ErrorKind::kInvalid, "the scale of a decimal is damaged");
}

}  // namespace orc
