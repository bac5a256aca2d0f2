#pragma once

#include <string>
#include <unordered_set>

#include "stream/commit/checkpoint.h"
#include "stream/progress/ledger.h"

namespace calve {

// Notices that another process has, since this run began, loaded one of its new files under another name.
class Rivals {
 public:
  // `table` is as the run found it.
  Rivals(const Table& table, std::string stream);

  // Fails with kConflict. It costs little while no other process commits to the stream.
  void Check(const Checkpoint& checkpoint, const Table& table, Ledger& ledger) const;

  void NoteCommitted(const Checkpoint& checkpoint);

 private:
  std::string stream_;
  int64_t records_ = 0;                      // What the stream counts if this run is alone.
  std::unordered_set<uint64_t> identities_;  // Of the files that this run knows to be loaded.
};

}  // namespace calve
