#pragma once

#include <cstdint>
#include <source_location>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include "base/text.h"

namespace calve {

enum class ErrorKind : uint8_t {
  kUsage,           // The request itself is wrong: a flag, a name, a type that contradicts the table.
  kInvalid,         // Bad input, a corrupt file, or a feature that Calve refuses.
  kNotFound,        // No such table, namespace or file.
  kAlreadyExists,   // The name or location is taken.
  kConflict,        // Another writer's change rules ours out. Nothing was applied.
  kIo,              // Storage refused, and will again until someone acts: a full disk, no permission.
  kUnavailable,     // A passing fault. The same call may work later.
  kOutcomeUnknown,  // A commit may or may not have been applied. Delete nothing.
};

// The only exception Calve throws. The message says what failed, where, and what to do next.
class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}

  ErrorKind kind() const { return kind_; }

  // The same error, with the place where it happened put in front.
  Error At(std::string_view place) const { return {kind_, Format("{}: {}", place, what())}; }

 private:
  ErrorKind kind_;
};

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

}  // namespace calve
