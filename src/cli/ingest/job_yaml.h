#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace calve {

// One key of a job file, with its variables expanded.
struct JobEntry {
  enum class Shape : uint8_t { kScalar, kList, kMap };

  std::string key;
  std::string place;  // The file and line, for messages.
  Shape shape = Shape::kScalar;
  std::vector<std::string> values;     // A map's are KEY=VALUE.
  std::vector<std::string> variables;  // Those that went into the values, which must then never be shown.
};

// A fault is a kUsage error that gives the line, and never a value.
std::vector<JobEntry> ReadJobFile(const std::string& path);

}  // namespace calve
