#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "table/changelog/change_scan.h"

namespace calve {

// One change in Debezium's JSON form, with its schema.
struct DebeziumEvent {
  std::string key;  // Empty if the table has no identifier fields.
  std::string value;
  bool is_delete = false;
  int64_t end = 0;  // How many rows of the batch it and the events before it stand for.
};

// The batch must have before images. The same batch always gives the same bytes.
void ForEachDebeziumEvent(const Table& table, const ChangeBatch& batch,
                          const std::function<void(const DebeziumEvent&)>& visit);

}  // namespace calve
