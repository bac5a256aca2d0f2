#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace calve::simulation {

// The kinds of I/O step.
enum class Step : uint8_t { kRead, kWrite, kSync, kDelete, kSwap };

enum class Fault : uint8_t {
  kNone,
  kCrash,        // The process is killed.
  kPowerLoss,    // Every process is, and what was not synced may be lost.
  kSignal,       // The process is asked to stop.
  kError,        // This one call fails.
  kOutage,       // Every call fails for some seconds, as over a network.
  kFullDisk,     // Every write fails for some seconds.
  kStall,        // This thread is held for some seconds, while the others of its process go on.
  kZombie,       // The process is frozen and taken for dead. Another is started, and then the first wakes.
  kOtherWriter,  // The process is frozen while another writer commits.
  kLostReply,    // The swap is made, and the answer lost.
  kLostRequest,  // The swap never arrives, and there is no answer.
  kLateCommit,   // There is no answer, and the swap arrives later.
};

inline constexpr std::array<std::string_view, 13> kFaultNames = {
    "none",  "crash",  "power-loss",   "signal",     "error",        "outage",     "full-disk",
    "stall", "zombie", "other-writer", "lost-reply", "lost-request", "late-commit"};

inline std::string_view NameOf(Fault fault) { return kFaultNames.at(static_cast<size_t>(fault)); }

inline bool CanStrike(Fault fault, Step step) {
  if (fault >= Fault::kLostReply) return step == Step::kSwap;
  return fault != Fault::kFullDisk || step == Step::kWrite || step == Step::kSync;
}

}  // namespace calve::simulation
