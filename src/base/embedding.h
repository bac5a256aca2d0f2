#pragma once

namespace calve {

// For a process that is not Calve's own, such as a JVM: from now on a failed Assert() throws std::logic_error instead
// of aborting. That is not a calve::Error, so a commit that it interrupts counts as in doubt.
void ThrowOnBrokenInvariants();

}  // namespace calve
