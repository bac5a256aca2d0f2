#pragma once

#include <deque>

#include "stream/source/file_listing.h"

namespace calve {

struct FileWork {
  ListedFile file;
  FilePosition from;
};

// Compares the source's files with what has been read, and says what to read from where. A file that no longer starts
// with what was read from it is a kInvalid error. With `thorough`, as on a run's first pass, that check covers more.
std::deque<FileWork> PlanFiles(Storage& storage, const SourceOptions& options, PositionBook& positions, bool thorough);

}  // namespace calve
