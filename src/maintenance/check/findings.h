#pragma once

#include <functional>
#include <mutex>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "maintenance/check/check.h"

namespace calve {

// Collects findings from any thread. One that an earlier snapshot has already shown is kept once.
class Findings {
 public:
  void Add(Finding finding);
  std::vector<Finding> Take();

 private:
  std::mutex mutex_;
  std::vector<Finding> findings_;
  std::set<std::tuple<std::string, std::string, std::string>> seen_;
};

// The file that rules are being applied to.
struct Suspect {
  Findings* findings = nullptr;
  std::string file;
  std::optional<SnapshotId> snapshot_id;

  Suspect Other(std::string location) const { return {findings, std::move(location), snapshot_id}; }

  void Damage(std::string_view rule, std::string detail) const;
  void Warn(std::string_view rule, std::string detail) const;

  // Runs `work`, and takes an error for a breach of `rule`. False if there was one.
  bool Try(std::string_view rule, const std::function<void()>& work) const;

  // True if the file is there, even with another size than the one recorded.
  bool RequirePresent(Storage& storage, std::optional<int64_t> size) const;
};

inline constexpr std::string_view kMissingFileRule = "file-missing";
inline constexpr std::string_view kUnreadableFileRule = "file-unreadable";

}  // namespace calve
