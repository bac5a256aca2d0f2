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

TopicPosition& PositionBook::EditTopic(const std::string& topic) {
  const auto [entry, is_new] = topics_.try_emplace(topic);
  if (!topics_before_.contains(topic)) topics_before_[topic] = is_new ? std::nullopt : std::optional(entry->second);
  return entry->second;
}

bool PositionBook::HasMoved() const {
  const auto has_moved = [&](const auto& old) {
    return !old.second || !old.second->SamePlaceAs(topics_.at(old.first));
  };
  return std::ranges::any_of(topics_before_, has_moved) || std::ranges::any_of(before_, [&](const auto& old) {
           return !old.second.SameBytesAs(positions_.at(old.first));
         });
}

std::vector<Advance> PositionBook::TakeAdvances() {
  std::vector<Advance> advances;
  for (auto& [location, before] : std::exchange(before_, {})) {
    const FilePosition& after = positions_.at(location);
    if (!before.is_start() || !after.is_start()) advances.push_back({.before = std::move(before), .after = after});
  }
  return advances;
}

std::vector<TopicAdvance> PositionBook::TakeTopicAdvances() {
  std::vector<TopicAdvance> advances;
  for (auto& [topic, before] : std::exchange(topics_before_, {})) {
    advances.push_back({.topic = topic, .before = std::move(before), .after = topics_.at(topic)});
  }
  return advances;
}

}  // namespace calve
