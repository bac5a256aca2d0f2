#pragma once

#include <atomic>
#include <functional>
#include <optional>

#include "cli/command.h"
#include "maintenance/upkeep/maintain.h"

// What upkeep on demand is told, by the command line or through the library.
namespace calve {

struct MaintainFlags {
  MaintainOptions options{.limits = {.memory_bytes = int64_t{768} << 20}};
  Properties properties;
  std::optional<Milliseconds> older_than;
};

void AddMaintainFlags(CLI::App& command, MaintainFlags& flags);

// Checks the flags before it opens the table. Throws WorkStopped soon after `stop` is set.
void RunMaintain(const std::function<Table()>& open, MaintainFlags flags, const std::atomic<bool>& stop,
                 const std::function<void(const StepReport&)>& report);

}  // namespace calve
