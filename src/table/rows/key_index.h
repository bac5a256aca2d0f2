#pragma once

#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "data/row_keys.h"
#include "table/rows/key_map.h"
#include "table/scan/plan.h"

namespace calve {

// Narrows an index to the keys that will be looked up.
struct KeyScope {
  Expression filter;                             // Every row with such a key passes it.
  std::function<bool(std::string_view)> wanted;  // Null wants all. Called from several threads.
};

// Where the live rows of each key are, across all of a table's partitions. It is a cache of one snapshot, made from the
// key columns alone, and learns nothing from a commit until it follows that: so a failed commit needs no undoing. For
// one thread at a time.
class KeyIndex {
 public:
  // `key` is as ResolveKey() gives it.
  KeyIndex(std::vector<FieldId> key, int64_t memory_bytes, KeyScope scope = {});
  ~KeyIndex();

  const std::vector<FieldId>& key() const;

  // Moves to any snapshot of the table, or with null to an empty one. It reads the keys of files that are new to it,
  // and of those whose equality deletes changed or whose rows came back. Keys that do not fit in memory are a kIo
  // error. After any error the index is empty, and can follow again.
  void Follow(const Table& table, const Snapshot* snapshot);

  // Visits each live row that has one of the first `count` keys, with the number of that key. Keys come in order.
  void Find(const RowKeys& keys, int64_t count, const std::function<void(int64_t, RowPlace)>& visit) const;

  // The file of a place that was found, until the next Follow().
  const FileTask& TaskOf(uint32_t file) const;

  int64_t memory() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace calve
