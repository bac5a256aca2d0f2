#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/backoff.h"
#include "table/changelog/change_cursor.h"
#include "table/table.h"

// The tags by which consumers of a table's changes keep the snapshots that they will go on from.
namespace calve {

struct ConsumerStatus {
  std::string name;
  SnapshotId snapshot_id = 0;  // The oldest that it holds.
  bool is_elsewhere = false;   // Its position is in Kafka or in another table, and its tags are only pins.

  // How many commits main has had since. Nothing if they are not all kept, or main has been rolled back past it.
  std::optional<int64_t> commits_behind;
};

std::vector<ConsumerStatus> ListConsumers(const TableMetadata& table);

// kUsage unless the name can be a user's consumer.
void CheckConsumerName(const std::string& name);

// Removes its tags. False if it has none.
bool ForgetConsumer(Table& table, const std::string& name);

// For commits of tags, which lose many races on a busy table. With `is_endless` they also wait out any outage.
RetryPolicy TagRetryPolicy(bool is_endless, std::function<bool()> cancelled);

// A consumer whose position is its one tag.
class TagConsumer {
 public:
  TagConsumer(Table table, std::string name, RetryPolicy retry);

  const std::optional<SnapshotId>& position() const { return position_; }

  // Stays where it is if the snapshot has expired. kConflict if another process has moved or removed the tag.
  void MoveTo(SnapshotId snapshot_id);

 private:
  Table table_;
  std::string name_;
  RetryPolicy retry_;
  std::optional<SnapshotId> position_;
};

// The pins of a consumer that commits its cursor somewhere else. No swap covers both places, so a cursor is held before
// it is committed, and what came before it is let go afterwards. A pin is named by its step and snapshot and never
// moves, so a process that has been overtaken cannot take one from its successor. At rest there is one.
class CursorPins {
 public:
  CursorPins(Table table, std::string name, RetryPolicy retry);

  // Keeps the snapshots that the cursor needs, and tidies in the same commit. kNotFound if one has expired.
  void Hold(const ChangeCursor& cursor);

  // The cursor is durable. This makes no commit.
  void NoteCommitted(const ChangeCursor& cursor);

  // Removes the pins that no committed cursor can need again. A failure is only logged.
  void Tidy() noexcept;

 private:
  struct Pin {
    int64_t step = 0;
    SnapshotId snapshot_id = 0;

    auto operator<=>(const Pin&) const = default;
  };

  std::set<Pin> PinsIn(const TableMetadata& table) const;
  std::string TagOf(const Pin& pin) const;
  void Apply(const std::set<Pin>& wanted, const RetryPolicy& retry);

  Table table_;
  std::string name_;
  RetryPolicy retry_;
  std::set<Pin> held_;  // By the last call of Hold().

  // Those of earlier processes, unless held again. They go once this one has committed, and so is known to lead.
  std::set<Pin> inherited_;
  std::optional<int64_t> committed_steps_;
  bool is_tidy_ = true;
};

}  // namespace calve
