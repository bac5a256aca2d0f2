#pragma once

namespace calve {

// Runs a command line and returns its exit status: 0 done, 1 failed, 2 wrong usage.
int RunProgram(int argc, const char* const* argv);

}  // namespace calve
