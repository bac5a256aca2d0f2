#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "table/scan/task_reader.h"

// A unit of a source's work, and how far a reader has come in it. Both are in Flink's state: see docs/formats.md.
namespace calve::jni {

struct FilePiece {
  FileTask task;
  FileSplit range;
};

// Live rows of one snapshot. The position is "PIECE:ROW", where the row is counted in the whole file.
struct FilesWork {
  SnapshotId snapshot_id = 0;
  std::vector<FilePiece> pieces;
};

// Row-level changes up to a snapshot, or without end. The position is a ChangeCursor.
struct ChangesWork {
  std::optional<SnapshotId> to;
  bool skips_history = false;
};

// A metadata table of one version of the table. The position is a count of rows.
struct InspectionWork {
  std::string metadata_location;
  std::optional<SnapshotId> snapshot_id;
};

struct SourceSplit {
  std::string table_uuid;
  std::variant<FilesWork, ChangesWork, InspectionWork> work;
};

std::string SerializeSplit(const SourceSplit& split);
SourceSplit ParseSplit(std::string_view text);

}  // namespace calve::jni
