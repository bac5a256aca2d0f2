#include "fuzz/targets.h"

#include "base/error.h"
#include "base/limits.h"

namespace calve {

bool FuzzTarget::Accepts(std::string_view input) const try {
  parse(input);
  return true;
} catch (const Error&) {
  return false;
}

std::vector<FuzzTarget> PrepareFuzzTargets() {
  ProcessLimits().block_bytes = ProcessLimits().record_bytes = 4 << 20;
  std::vector<FuzzTarget> targets = BinaryFuzzTargets();
  for (const FuzzTarget& target : TextFuzzTargets()) targets.push_back(target);
  return targets;
}

}  // namespace calve
