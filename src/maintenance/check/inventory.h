#pragma once

#include <deque>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "maintenance/check/findings.h"
#include "spec/manifest.h"

namespace calve {

// Checks each manifest and each file once, however many snapshots share it, and keeps the little that the rules about
// a whole snapshot need.
class Inventory {
 public:
  using FileNumber = uint32_t;  // One for each location, from 0.

  struct LiveFile {
    FileNumber number = 0;  // Of the data file that it is for, if this is a deletion vector.
    FileContent content = FileContent::kData;
    bool is_vector = false;
    SequenceNumber sequence_number = 0;
    int64_t rows = 0;
  };

  struct Manifest {
    bool was_read = false;
    std::vector<LiveFile> files;
    Int128 row_ids_end = 0;
  };

  Inventory(const Table& table, bool deep, Findings& findings) : table_(table), deep_(deep), findings_(findings) {}

  // The result lives as long as the inventory.
  const Manifest& Take(const Snapshot& snapshot, const ManifestFile& listed);

  // The rules that need every manifest to have been taken.
  void Finish();

  const std::string& LocationOf(FileNumber number) const { return files_[number].location; }
  int64_t locations() const { return std::ssize(files_); }
  int64_t files() const;
  int64_t manifests() const { return std::ssize(manifests_); }

 private:
  struct File {
    std::string location;
    std::optional<int64_t> size;  // Once an entry has named it, and it has been looked for.
    std::optional<int64_t> rows;  // Of a data file.
    std::optional<int64_t> first_row_id;
    bool is_present = false;
    size_t description = 0;  // A hash of the entry that its contents were last compared with.
  };

  struct RowIds {
    int64_t first = 0;
    int64_t count = 0;
    FileNumber file = 0;
    auto operator<=>(const RowIds&) const = default;
  };

  FileNumber NumberOf(const std::string& location);
  void Admit(const ManifestEntry& entry, const Suspect& suspect, Manifest& manifest);
  void ReadContents(const Snapshot& snapshot, std::vector<ManifestEntry>& entries);
  void CheckRowIds();

  const Table& table_;
  bool deep_;
  Findings& findings_;
  std::unordered_map<std::string, Manifest> manifests_;
  std::deque<File> files_;
  std::unordered_map<std::string_view, FileNumber> numbers_;
  std::vector<RowIds> row_ids_;
  std::unordered_map<std::string, std::pair<DataFile, SnapshotId>> position_deletes_;  // By location and offset.
};

}  // namespace calve
