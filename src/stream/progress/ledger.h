#pragma once

#include <map>
#include <span>
#include <string>

#include "stream/progress/progress.h"
#include "table/commit/attempt.h"

namespace calve {

// The files that a stream has read. The newest few entries stand in the progress itself and the rest in segments,
// merged in tiers, so an entry is rewritten a logarithmic number of times. An object caches the segments it has seen.
class Ledger {
 public:
  // With no bytes read if the stream has no entry.
  FilePosition Find(Storage& storage, const StreamProgress& stream, const std::string& location);

  FilePositions All(Storage& storage, const StreamProgress& stream);

  // Puts the positions into `stream`, writing a segment for the attempt when they no longer fit.
  void Record(Attempt& attempt, StreamProgress& stream, std::span<const FilePosition> positions);

 private:
  const FilePositions& Segment(Storage& storage, const LedgerSegment& segment);

  std::map<std::string, FilePositions> cache_;
};

}  // namespace calve
