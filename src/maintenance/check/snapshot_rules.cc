#include <algorithm>
#include <array>
#include <ranges>
#include <unordered_map>
#include <utility>

#include "base/error.h"
#include "maintenance/check/inventory.h"
#include "maintenance/check/rules.h"
#include "table/scan/whole_list.h"

namespace calve {
namespace {

constexpr std::array<std::string_view, 5> kCheckedTotals = {"total-data-files", "total-delete-files", "total-records",
                                                            "total-position-deletes", "total-equality-deletes"};
using Totals = std::array<Int128, kCheckedTotals.size()>;

// The rules about a snapshot as a whole.
class SnapshotChecker {
 public:
  SnapshotChecker(const Table& table, bool deep, Findings& findings)
      : table_(table), findings_(findings), inventory_(table, deep, findings) {}

  void Run(CheckReport& report) {
    const auto& snapshots = table_.metadata().snapshots;
    for (const auto& snapshot : snapshots | std::views::reverse) Load(*snapshot);
    inventory_.Finish();
    marks_.resize(inventory_.locations());
    for (const auto& snapshot : snapshots | std::views::reverse) {
      const Contents& contents = contents_.at(snapshot->id);
      MarkLiveFiles(*snapshot, contents);
      if (!contents.is_whole) continue;
      CheckVectors(*snapshot, contents);
      CheckAppend(*snapshot);
      CheckTotals(*snapshot, contents);
    }
    report.snapshots = std::ssize(snapshots);
    report.manifests = inventory_.manifests();
    report.files = inventory_.files();
  }

 private:
  struct Contents {
    bool is_whole = false;  // The list and every manifest could be read.
    std::vector<const Inventory::Manifest*> manifests;
    Totals totals{};
  };

  // The last snapshots in which a file was live, and had a deletion vector.
  struct Mark {
    const Snapshot* live_in = nullptr;
    const Snapshot* masked_in = nullptr;
    SequenceNumber sequence_number = 0;
  };

  Suspect ListOf(const Snapshot& snapshot) const {
    return {&findings_, snapshot.manifest_list.empty() ? table_.version().metadata_location : snapshot.manifest_list,
            snapshot.id};
  }

  Suspect FileOf(const Snapshot& snapshot, const Inventory::LiveFile& file) const {
    return {&findings_, inventory_.LocationOf(file.number), snapshot.id};
  }

  void Load(const Snapshot& snapshot) {
    Contents& contents = contents_[snapshot.id];
    const Suspect list = ListOf(snapshot);
    if (!snapshot.manifest_list.empty() && !list.RequirePresent(table_.storage(), std::nullopt)) return;
    std::vector<ManifestFile> listed;
    contents.is_whole = list.Try(kUnreadableFileRule, [&] { listed = LoadWholeManifestList(table_, snapshot); });
    for (const ManifestFile& line : listed) {
      const Inventory::Manifest& manifest = inventory_.Take(snapshot, line);
      CheckListed(snapshot, line, manifest);
      contents.is_whole = contents.is_whole && manifest.was_read;
      contents.manifests.push_back(&manifest);
      for (const Inventory::LiveFile& file : manifest.files) {
        ++contents.totals.at(file.content == FileContent::kData ? 0 : 1);
        contents.totals.at(2 + static_cast<size_t>(file.content)) += file.rows;
      }
    }
  }

  void CheckListed(const Snapshot& snapshot, const ManifestFile& line, const Inventory::Manifest& manifest) const {
    const Suspect list = ListOf(snapshot);
    if (line.sequence_number > snapshot.sequence_number || line.sequence_number < 0) {
      list.Damage("sequence-numbers", Format("{} has sequence number {} in a snapshot that has {}", line.location,
                                             line.sequence_number, snapshot.sequence_number));
    }
    if (table_.metadata().format_version < 3 || !snapshot.first_row_id || line.content != ManifestContent::kData)
      return;
    if (!line.first_row_id) list.Damage("row-ids", Format("{} has no first_row_id", line.location));
    const Int128 end = snapshot.added_rows ? Int128{*snapshot.first_row_id} + *snapshot.added_rows
                                           : Int128{table_.metadata().next_row_id};
    if (manifest.row_ids_end > end) {
      list.Damage("row-ids", Format("{} has row ids up to {}, but the snapshot's end before {}", line.location,
                                    manifest.row_ids_end - 1, end));
    }
  }

  void MarkLiveFiles(const Snapshot& snapshot, const Contents& contents) {
    for (const Inventory::Manifest* manifest : contents.manifests) {
      for (const Inventory::LiveFile& file : manifest->files) {
        Mark& mark = marks_[file.number];
        if (file.is_vector) {
          if (std::exchange(mark.masked_in, &snapshot) != &snapshot) continue;
          FileOf(snapshot, file).Damage("deletion-vectors", "it has more than one deletion vector");
          continue;
        }
        mark.sequence_number = file.sequence_number;
        if (std::exchange(mark.live_in, &snapshot) != &snapshot) continue;
        FileOf(snapshot, file).Damage("file-live-twice", "one snapshot lists it more than once");
      }
    }
  }

  void CheckVectors(const Snapshot& snapshot, const Contents& contents) const {
    for (const Inventory::Manifest* manifest : contents.manifests) {
      for (const Inventory::LiveFile& file : manifest->files) {
        if (!file.is_vector) continue;
        const Mark& data = marks_[file.number];
        if (data.live_in != &snapshot) {
          FileOf(snapshot, file).Warn("deletion-vectors", "it was removed, and its deletion vector was not");
        } else if (file.sequence_number < data.sequence_number) {
          FileOf(snapshot, file).Damage("deletion-vectors", "its deletion vector is older than it is");
        }
      }
    }
  }

  // Expiry and readers of changes rely on an append to remove nothing.
  void CheckAppend(const Snapshot& snapshot) const {
    if (snapshot.operation != Operation::kAppend || !snapshot.parent_id) return;
    const auto parent = contents_.find(*snapshot.parent_id);
    if (parent == contents_.end()) return;
    for (const Inventory::Manifest* manifest : parent->second.manifests) {
      for (const Inventory::LiveFile& file : manifest->files) {
        if (file.content != FileContent::kData || marks_[file.number].live_in == &snapshot) continue;
        FileOf(snapshot, file)
            .Damage("append-loses-file",
                    Format("snapshot {} is an append, but lacks this file of its parent", snapshot.id));
      }
    }
  }

  static Int128 ErrorInTotal(const Snapshot& snapshot, const Contents& contents, size_t at) {
    const std::optional<int64_t> claimed = ParseInteger(GetString(snapshot.summary, kCheckedTotals.at(at)));
    return claimed ? *claimed - contents.totals.at(at) : 0;
  }

  // Each total is built on the parent's, so an error is reported where it begins. Other writers are known to let
  // totals drift; Calve's are exact, so an error that begins in one of its snapshots means that something is lost.
  void CheckTotals(const Snapshot& snapshot, const Contents& contents) const {
    const Snapshot* parent = table_.metadata().ParentOf(snapshot);
    const bool knows_start = parent != nullptr ? contents_.at(parent->id).is_whole : !snapshot.parent_id;
    for (size_t at = 0; at < kCheckedTotals.size(); ++at) {
      const Int128 error = ErrorInTotal(snapshot, contents, at);
      const Int128 inherited =
          parent != nullptr && knows_start ? ErrorInTotal(*parent, contents_.at(parent->id), at) : 0;
      if (error == 0 || error == inherited) continue;
      findings_.Add({.is_damage = knows_start && GetString(snapshot.summary, "engine-name") == "calve",
                     .rule = "summary-totals",
                     .file = table_.version().metadata_location,
                     .snapshot_id = snapshot.id,
                     .detail = Format("snapshot {} gives {} as {}, but its manifests hold {}", snapshot.id,
                                      kCheckedTotals.at(at), contents.totals.at(at) + error, contents.totals.at(at))});
    }
  }

  const Table& table_;
  Findings& findings_;
  Inventory inventory_;
  std::unordered_map<SnapshotId, Contents> contents_;
  std::vector<Mark> marks_;  // By file number.
};

}  // namespace

void CheckSnapshots(const Table& table, bool deep, Findings& findings, CheckReport& report) {
  SnapshotChecker(table, deep, findings).Run(report);
}

}  // namespace calve
