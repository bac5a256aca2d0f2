#include "base/version.h"

namespace calve {

std::string_view Version() { return CALVE_VERSION; }

}  // namespace calve
