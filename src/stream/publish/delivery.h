#pragma once

#include <functional>
#include <optional>
#include <string>

#include "table/changelog/change_scan.h"

// Hands a table's changes to something outside, up to the present end or for as long as they come.
namespace calve {

struct DeliveryOptions {
  ChangeOptions changes;
  std::optional<SnapshotId> from;  // For a consumer, only while it has no position.
  std::string consumer;
  bool follow = false;
  std::function<bool()> stopping = [] { return false; };
};

class ChangeSink {
 public:
  virtual ~ChangeSink() = default;
  virtual void Write(const ChangeBatch& batch) = 0;

  // On return, all that was written is as safe as the sink can make it.
  virtual void Flush() = 0;

  // Whether a stop should wait a little for the end of the step, which would otherwise come again.
  virtual bool prefers_whole_steps() const { return false; }
};

// Runs the scan into the sink, and flushes at the end and whenever it has caught up. False if it was stopped early.
bool PumpChanges(ChangeScan& scan, ChangeSink& sink, const DeliveryOptions& options);

// The same, from the consumer's position if one is named. That moves only after a flush and only by whole steps, so
// after a crash some changes may come again, and none is missed.
bool DeliverChanges(const Table& table, ChangeSink& sink, const DeliveryOptions& options);

}  // namespace calve
