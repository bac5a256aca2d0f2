#pragma once

#include <functional>
#include <map>
#include <set>
#include <span>
#include <string>
#include <unordered_set>

#include "maintenance/expiry/reachability.h"

namespace calve {

// All the files in a table's folder that anything has a claim to. Each Add fails if it cannot tell.
class FileClaims {
 public:
  explicit FileClaims(Reachability::Pace pace) : pace_(std::move(pace)) {}

  // Those of the checkpoints that wait for a commit, to this table or another in its folder.
  void AddPendingCheckpoints(const Table& table);

  // What the table reaches now, its metadata files, and the files that wait out their grace.
  void AddTable(const Table& table);

  // The files that the table's streams have read, from the ledger among `listed`.
  void AddSources(const Table& table, std::span<const FileInfo> listed);

  // Those of other tables that have metadata files among `listed`: one that was renamed or dropped, or a second
  // registration of this one. False if such a file has vanished, so that the listing may have missed its successor.
  bool AddNeighbours(const Table& table, std::span<const FileInfo> listed);

  bool Has(std::string_view location) const;

 private:
  void Claim(std::string_view location) { names_.insert(NameKey(location)); }
  void AddCheckpoint(Storage& storage, const std::string& location);
  bool IsNeighbour(const TableMetadata& table, const TableMetadata& other) const;

  Reachability::Pace pace_;
  std::unordered_set<uint64_t> names_;
  std::set<std::string> records_read_;
  Reachability own_;
  std::map<std::string, Reachability> neighbours_;  // By UUID.
};

}  // namespace calve
