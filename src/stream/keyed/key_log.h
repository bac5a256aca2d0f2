#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "data/row_place.h"
#include "spec/data_file.h"
#include "storage/storage.h"
#include "stream/format/changes.h"

namespace calve {

// Short strings, one after the other.
struct ByteStrings {
  std::string bytes;
  std::vector<uint32_t> ends;

  void Add(std::string_view one) {
    bytes += one;
    ends.push_back(static_cast<uint32_t>(bytes.size()));
  }

  // If there are none at all, each is empty.
  std::string_view operator[](size_t at) const {
    if (ends.empty()) return {};
    const uint32_t begin = at == 0 ? 0 : ends[at - 1];
    return {bytes.data() + begin, ends[at] - begin};
  }
};

struct LoggedPatch {
  std::vector<FieldId> unchanged;
  bool follows_delete = false;
  std::string old_key;  // Empty if it is not known.
};

// The changes of one piece, in source order.
struct KeyLogPiece {
  std::vector<ChangeKind> kinds;
  ByteStrings keys;              // One for each change, as RowKeys has it.
  ByteStrings versions;          // One for each change, as RowVersions has it, or none.
  std::vector<RowPlace> places;  // In their lanes, one for each upsert.
  std::vector<RowPlace> patch_places;
  std::vector<LoggedPatch> patches;

  int64_t memory() const;
};

// What a checkpoint does to a keyed table, beside adding its files.
struct KeyLog {
  std::vector<FieldId> key;
  FieldId order_by = 0;
  int64_t changes = 0;

  // The older pieces are in files, and the rest in memory.
  std::vector<std::string> segments;
  std::vector<KeyLogPiece> pieces;

  std::vector<uint32_t> lanes;  // Of the checkpoint's first files. See WriterPool.

  // The patches' rows wait in files that are never part of the table.
  std::vector<DataFile> patch_files;
  std::vector<uint32_t> patch_lanes;

  std::vector<DataFile> equality_files;  // Only if they were asked for.
};

// Holds one segment in memory at a time.
void ForEachPiece(Storage& storage, const KeyLog& log, const std::function<void(const KeyLogPiece&)>& visit);

void WriteLogSegment(Storage& storage, const std::string& master_id, const std::string& location,
                     std::span<const KeyLogPiece> pieces);

// Writes the pieces that are in memory to `location`, and returns JSON text with the rest.
std::string StoreKeyLog(Storage& storage, const std::string& master_id, const std::string& location, const KeyLog& log);
KeyLog LoadKeyLog(Storage& storage, const std::string& location, std::string_view json);

// The segments and patch files, which no commit names.
std::vector<std::string> ScratchOf(const KeyLog& log);

// For a checkpoint that certainly was not committed.
void DeleteFilesOf(Storage& storage, const KeyLog& log);

// Turns places in lanes into places in files.
class LaneMap {
 public:
  // The files are numbered from `first_number`.
  LaneMap(std::span<const DataFile> files, std::span<const uint32_t> lanes, uint32_t first_number = 0);

  // A place beyond the files is a kInvalid error.
  RowPlace operator()(RowPlace place) const;

 private:
  struct Stretch {
    uint32_t file = 0;
    int64_t begin = 0;
    int64_t end = 0;
  };
  std::vector<std::vector<Stretch>> lanes_;
};

}  // namespace calve
