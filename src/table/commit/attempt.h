#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "spec/manifest.h"
#include "table/table.h"

namespace calve {

class BackgroundCloser;
class NewFiles;

// One try at a commit: the table as it was loaded, with the updates staged so far laid over it.
class Attempt {
 public:
  // `first_snapshot_id` is the same on every attempt of a commit, so that no two of them can both land.
  Attempt(Table table, SnapshotId first_snapshot_id);

  const Table& table() const { return table_; }
  Storage& storage() const;
  const Runtime& runtime() const { return table_.runtime(); }

  // With the staged updates. A later Stage() ends the life of references into it.
  const TableMetadata& metadata() const { return *metadata_; }

  // The table as metadata() has it, to read from.
  Table Preview() const;

  // The id for the next snapshot that this attempt adds.
  SnapshotId TakeSnapshotId();

  // Adds the updates, and for each the requirement that what it builds on is still as it was loaded.
  void Stage(std::vector<Update> updates);

  // Adds the requirement that the ref is still where it was loaded, for a change that depends on it but leaves it.
  void Pin(const std::string& ref);

  // Stages the creation of a table that does not exist. It gets upkeep, unless its properties say otherwise.
  void StageCreation(const TableDefinition& definition, std::string uuid);

  // Writes a file that only this attempt refers to. It is deleted if the attempt certainly failed. On a remote
  // store it is sent in the background; storage(), Preview(), request() and scratch() wait for it.
  void WriteScratch(const std::string& location, std::string_view bytes);

  // As LoadManifestList() and LoadManifest(), but from memory for what this table's handles wrote lately.
  std::vector<ManifestFile> ManifestsOf(const Snapshot& snapshot) const;
  void ReadManifest(const ManifestFile& manifest, const std::function<void(ManifestEntry&)>& visit,
                    const ManifestReadOptions& options = {}) const;

  // Keeps files that several attempts may name from being deleted, unless this one certainly fails.
  void Refer(std::shared_ptr<NewFiles> files) { referred_.push_back(std::move(files)); }

  const std::vector<std::shared_ptr<NewFiles>>& referred() const { return referred_; }
  const CommitRequest& request() const;
  const std::vector<std::string>& scratch() const;

 private:
  void Guard(const Update& update);

  Table table_;
  std::shared_ptr<const TableMetadata> metadata_;
  SnapshotId next_snapshot_id_;
  CommitRequest request_;
  std::vector<std::string> scratch_;
  std::shared_ptr<BackgroundCloser> closer_;
  std::vector<std::shared_ptr<NewFiles>> referred_;
};

}  // namespace calve
