#pragma once

#include <cstdint>
#include <random>

#include "base/runtime.h"

namespace calve::simulation {

// The only source of chance in a simulation. It avoids the standard distributions, which differ between libraries.
class Dice final : public Random {
 public:
  explicit Dice(uint64_t seed) : engine_(seed) {}

  uint64_t Next() override { return engine_(); }
  int Below(size_t count) { return static_cast<int>(Next() % count); }
  int Between(int least, int most) { return least + Below(most - least + 1); }
  bool OneIn(int count) { return Below(count) == 0; }

 private:
  std::mt19937_64 engine_;
};

}  // namespace calve::simulation
