#pragma once

#include <set>
#include <string>

#include "base/log.h"
#include "base/text.h"
#include "stream/source/chunk.h"

namespace calve {

// Tells the user what detection found, once for each finding, and not without end for a folder of many files.
class Remarks {
 public:
  void Log(const Origin& origin) {
    constexpr size_t kMost = 20;
    for (const std::string& remark : origin.format->remarks) {
      if (made_.size() < kMost && made_.insert(remark).second) {
        calve::Log(LogLevel::kNotice, Format("{}: {}", origin.name, remark));
      }
    }
  }

 private:
  std::set<std::string> made_;
};

}  // namespace calve
