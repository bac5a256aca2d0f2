#include "table/changelog/consumer_tags.h"

#include <algorithm>
#include <limits>
#include <map>
#include <ranges>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "table/commit/commit.h"
#include "table/consumers.h"

namespace calve {
namespace {

// After the prefix a tag has NAME, or for a pin NAME@STEP-SNAPSHOT.
struct ConsumerTag {
  std::string name;
  std::optional<int64_t> step;
};

std::optional<ConsumerTag> ParseConsumerTag(std::string_view tag, const SnapshotRef& ref) {
  if (!ref.is_tag || !tag.starts_with(kConsumerTagPrefix)) return std::nullopt;
  const std::string_view rest = tag.contains('@') ? tag.substr(tag.rfind('@') + 1) : "";
  return ConsumerTag{.name = std::string(ConsumerOfTag(tag)), .step = ParseInteger(rest.substr(0, rest.find('-')))};
}

// The age keeps other engines' expiry from it, whatever the table's default.
Update SetConsumerTag(std::string tag, SnapshotId snapshot_id) {
  return update::SetSnapshotRef{
      .name = std::move(tag),
      .ref = {.snapshot_id = snapshot_id, .is_tag = true, .max_ref_age_ms = std::numeric_limits<int64_t>::max()}};
}

std::optional<SnapshotId> PositionOfConsumer(const TableMetadata& table, const std::string& name) {
  const Snapshot* snapshot = table.Head(std::string(kConsumerTagPrefix) + name);
  return snapshot != nullptr ? std::optional(snapshot->id) : std::nullopt;
}

std::optional<int64_t> CommitsSince(const TableMetadata& table, SnapshotId id) {
  const Snapshot* at = table.Head();
  for (int64_t count = 0; at != nullptr && count < std::ssize(table.snapshots); ++count, at = table.ParentOf(*at)) {
    if (at->id == id) return count;
  }
  return std::nullopt;
}

}  // namespace

std::vector<ConsumerStatus> ListConsumers(const TableMetadata& table) {
  std::map<std::string, std::pair<std::optional<int64_t>, SnapshotId>> oldest;
  for (const auto& [tag, ref] : table.refs) {
    const std::optional<ConsumerTag> parsed = ParseConsumerTag(tag, ref);
    if (!parsed) continue;
    const std::pair place(parsed->step, ref.snapshot_id);
    auto& known = oldest.try_emplace(parsed->name, place).first->second;
    known = std::min(known, place);
  }
  std::vector<ConsumerStatus> consumers;
  consumers.reserve(oldest.size());
  for (const auto& [name, place] : oldest) {
    consumers.push_back({.name = name,
                         .snapshot_id = place.second,
                         .is_elsewhere = place.first.has_value(),
                         .commits_behind = CommitsSince(table, place.second)});
  }
  return consumers;
}

void CheckConsumerName(const std::string& name) {
  if (name.empty() || name.contains('@') || !IsUtf8(name)) {
    Fail(ErrorKind::kUsage, "a consumer needs a name that is text and has no @, not {}", Quote(name));
  }
}

bool ForgetConsumer(Table& table, const std::string& name) {
  bool was_there = false;
  const auto forget = [&](Attempt& attempt) {
    std::vector<Update> updates;
    for (const auto& [tag, ref] : attempt.metadata().refs) {
      const std::optional<ConsumerTag> parsed = ParseConsumerTag(tag, ref);
      if (parsed && parsed->name == name) updates.emplace_back(update::RemoveSnapshotRef{tag});
    }
    was_there |= !updates.empty();
    if (!updates.empty()) attempt.Stage(std::move(updates));
  };
  Commit(table, forget, TagRetryPolicy(false, nullptr));
  return was_there;
}

RetryPolicy TagRetryPolicy(bool is_endless, std::function<bool()> cancelled) {
  return {.retries = std::numeric_limits<int64_t>::max(),
          .min_wait = Milliseconds(5),
          .max_wait = Milliseconds(1000),
          .total_timeout = is_endless ? Milliseconds::max() : Milliseconds(300'000),
          .cancelled = std::move(cancelled)};
}

TagConsumer::TagConsumer(Table table, std::string name, RetryPolicy retry)
    : table_(std::move(table)),
      name_(std::move(name)),
      retry_(std::move(retry)),
      position_(PositionOfConsumer(table_.metadata(), name_)) {}

void TagConsumer::MoveTo(SnapshotId snapshot_id) {
  if (position_ == snapshot_id) return;
  bool has_moved = false;
  const auto move = [&](Attempt& attempt) {
    if (PositionOfConsumer(attempt.metadata(), name_) != position_) {
      Fail(ErrorKind::kConflict,
           "consumer {} of {} has been moved or forgotten by another process. Give each reader a name of its own",
           Quote(name_), table_.Label());
    }
    has_moved = attempt.metadata().FindSnapshot(snapshot_id) != nullptr;
    if (has_moved) attempt.Stage({SetConsumerTag(std::string(kConsumerTagPrefix) + name_, snapshot_id)});
  };
  Commit(table_, move, retry_);
  if (has_moved) position_ = snapshot_id;
}

CursorPins::CursorPins(Table table, std::string name, RetryPolicy retry)
    : table_(std::move(table)),
      name_(std::move(name)),
      retry_(std::move(retry)),
      inherited_(PinsIn(table_.metadata())) {}

std::set<CursorPins::Pin> CursorPins::PinsIn(const TableMetadata& table) const {
  std::set<Pin> pins;
  for (const auto& [tag, ref] : table.refs) {
    const std::optional<ConsumerTag> parsed = ParseConsumerTag(tag, ref);
    if (!parsed || !parsed->step) continue;
    if (const Pin pin{.step = *parsed->step, .snapshot_id = ref.snapshot_id}; tag == TagOf(pin)) pins.insert(pin);
  }
  return pins;
}

std::string CursorPins::TagOf(const Pin& pin) const {
  return Format("{}{}@{}-{}", kConsumerTagPrefix, name_, pin.step, pin.snapshot_id);
}

void CursorPins::Hold(const ChangeCursor& cursor) {
  std::set<Pin> wanted;
  if (cursor.from) wanted.insert({.step = cursor.steps, .snapshot_id = *cursor.from});
  if (cursor.step) wanted.insert({.step = cursor.steps + 1, .snapshot_id = cursor.step->to});
  if (wanted == held_) return;
  for (const Pin& pin : wanted) inherited_.erase(pin);
  Apply(wanted, retry_);
  held_ = std::move(wanted);
}

void CursorPins::NoteCommitted(const ChangeCursor& cursor) {
  is_tidy_ = is_tidy_ && committed_steps_ == cursor.steps;
  committed_steps_ = cursor.steps;
}

void CursorPins::Tidy() noexcept {
  try {
    if (!is_tidy_) Apply({}, {.retries = 8, .min_wait = Milliseconds(5), .max_wait = Milliseconds(200)});
  } catch (const std::exception& error) {
    Log(LogLevel::kWarning, Format("old tags of consumer {} stay for now: {}", Quote(name_), error.what()));
    is_tidy_ = true;
  }
}

void CursorPins::Apply(const std::set<Pin>& wanted, const RetryPolicy& retry) {
  const auto change = [&](Attempt& attempt) {
    const std::set<Pin> present = PinsIn(attempt.metadata());
    std::vector<Update> updates;
    for (const Pin& pin : wanted) {
      if (present.contains(pin)) continue;
      if (attempt.metadata().FindSnapshot(pin.snapshot_id) == nullptr) {
        Fail(ErrorKind::kNotFound,
             "snapshot {} of {} expired while it was read. Nothing was lost; the same command goes on from the last "
             "position",
             pin.snapshot_id, table_.Label());
      }
      updates.push_back(SetConsumerTag(TagOf(pin), pin.snapshot_id));
    }
    for (const Pin& pin : present) {
      if (!committed_steps_ || wanted.contains(pin)) continue;
      if (pin.step < *committed_steps_ || inherited_.contains(pin)) {
        updates.emplace_back(update::RemoveSnapshotRef{TagOf(pin)});
      }
    }
    if (!updates.empty()) attempt.Stage(std::move(updates));
  };
  Commit(table_, change, retry);
  if (committed_steps_) inherited_.clear();
  is_tidy_ = true;
}

}  // namespace calve
