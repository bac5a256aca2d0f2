#pragma once

#include <cstdint>
#include <string>

#include "stream/kafka/options.h"
#include "stream/publish/delivery.h"

namespace calve {

struct PublishResult {
  bool is_finished = false;  // Otherwise it was stopped early.
  int64_t changes = 0;       // That it saw committed.
};

// Publishes the table's changes in Debezium's form to kafka://HOST:PORT,.../TOPIC. Readers of committed messages see
// each exactly once, whatever stops it and whoever else runs it. With no position and no `from`, it starts with the
// table's present rows.
PublishResult PublishChanges(Table table, const std::string& address, const KafkaSettings& settings,
                             DeliveryOptions options);

}  // namespace calve
