#pragma once

#include <deque>
#include <map>
#include <string>

#include "stream/files/file_listing.h"

namespace calve {

struct FileWork {
  ListedFile file;
  FilePosition from;
};

// Compares a source's files with what has been read, and says what to read from where.
//
// A position follows its file when that is renamed, or copied or compressed under a rotated name: the contents must
// match, and so must either the identity or the name. Contents alone are not enough, since two batches may be the same.
class FilePlanner {
 public:
  FilePlanner(Storage& storage, const SourceOptions& options, Clock& clock)
      : storage_(storage), options_(options), clock_(clock) {}

  // Moves positions to where their files now are. A file that no longer starts with what was read from it, and whose
  // old contents are nowhere to be found, is a kInvalid error; `positions` is then unchanged.
  std::deque<FileWork> Plan(PositionBook& positions);

  // The file has been read as far as it can be, so it needs no look while it stays as it is.
  void NoteRead(const std::string& location, const FileInfo& info) { read_[location] = info; }

 private:
  class Pass;

  Storage& storage_;
  const SourceOptions& options_;
  Clock& clock_;
  std::map<std::string, FileInfo> read_;
  bool is_first_pass_ = true;
};

}  // namespace calve
