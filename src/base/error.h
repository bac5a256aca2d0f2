#pragma once

#include <source_location>
#include <string_view>
#include <utility>

#include "base/text.h"
#include "calve/error.h"

namespace calve {

template <typename... Args>
[[noreturn]] void Fail(ErrorKind kind, fmt::format_string<Args...> format, Args&&... args) {
  throw Error(kind, Format(format, std::forward<Args>(args)...));
}

// Throws the error for a failed system call, as "cannot <action> <path>: <cause>".
[[noreturn]] void FailWithErrno(int code, std::string_view action, std::string_view path);

[[noreturn]] void AbortOnBrokenInvariant(const char* what, std::source_location where);

// Checks one of our own invariants, in releases too. Never for input or stored files: those get an Error.
inline void Assert(bool holds, const char* what, std::source_location where = std::source_location::current()) {
  if (!holds) [[unlikely]] {
    AbortOnBrokenInvariant(what, where);
  }
}

// For a process that is not Calve's own, such as a JVM: from now on a failed Assert() throws std::logic_error instead
// of aborting. That is not a calve::Error, so a commit that it interrupts counts as in doubt.
void ThrowOnBrokenInvariants();

}  // namespace calve
