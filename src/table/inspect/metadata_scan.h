#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "table/scan.h"

namespace calve {

// "snapshots", "files" and the others, in any case.
bool IsMetadataTableName(std::string_view name);

// Reads one of a table's metadata tables, as Scan reads its rows.
class MetadataScan {
 public:
  // An unknown name or column, or a bad predicate, is a kUsage error.
  MetadataScan(Table table, std::string_view name, const ScanOptions& options);

  const Schema& schema() const;
  void Read(const std::function<void(const Batch&)>& consume) const;
  int64_t Count() const;

 private:
  struct State;

  void ReadColumns(const Schema& columns, const std::function<void(const Batch&)>& consume) const;

  std::shared_ptr<const State> state_;
};

}  // namespace calve
