#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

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
class [[gnu::visibility("default")]] Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}

  ErrorKind kind() const { return kind_; }

  // The same error, with the place where it happened put in front.
  Error At(std::string_view place) const { return {kind_, std::string(place).append(": ").append(what())}; }

 private:
  ErrorKind kind_;
};

}  // namespace calve
