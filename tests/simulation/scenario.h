#pragma once

#include "simulation/world.h"

namespace calve::simulation {

// Makes up a table, its input and its writers from the seed, runs them under faults, and then lets them finish.
Trace Simulate(const Schedule& schedule);

}  // namespace calve::simulation
