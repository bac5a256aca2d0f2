#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace calve {

// A parser under test. Whatever the input, `parse` returns or throws an Error, soon and in little memory.
struct FuzzTarget {
  std::string_view name;
  void (*parse)(std::string_view input);
  std::vector<std::string> (*seeds)();  // Sound inputs.

  // False if the input is refused.
  bool Accepts(std::string_view input) const;
};

std::vector<FuzzTarget> BinaryFuzzTargets();
std::vector<FuzzTarget> TextFuzzTargets();

// Also lowers the process's limits, so that an allocation beyond them stands out.
std::vector<FuzzTarget> PrepareFuzzTargets();

}  // namespace calve
