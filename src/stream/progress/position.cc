#include "stream/progress/position.h"

#include <algorithm>
#include <utility>

namespace calve {

const FilePosition* PositionBook::Find(std::string_view location) const {
  const auto found = positions_.find(location);
  return found != positions_.end() && !found->second.is_start() ? &found->second : nullptr;
}

void PositionBook::Set(const FilePosition& position) {
  FilePosition& entry = positions_.try_emplace(position.location, position.location).first->second;
  before_.try_emplace(position.location, entry);
  entry = position;
}

bool PositionBook::HasMoved() const {
  return std::ranges::any_of(before_,
                             [&](const auto& old) { return !old.second.SameBytesAs(positions_.at(old.first)); });
}

std::vector<Advance> PositionBook::TakeAdvances() {
  std::vector<Advance> advances;
  for (auto& [location, before] : std::exchange(before_, {})) {
    const FilePosition& after = positions_.at(location);
    if (!before.is_start() || !after.is_start()) advances.push_back({.before = std::move(before), .after = after});
  }
  return advances;
}

}  // namespace calve
