#pragma once

#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "spec/data_file.h"
#include "spec/snapshot.h"

namespace calve {

// In the summary of a snapshot that changes no row, whatever its operation says: the step of upkeep that made it, or
// the column that it retyped. Readers of changes pass over such a snapshot.
inline constexpr std::string_view kUpkeepStepKey = "calve.upkeep";
inline constexpr std::string_view kRetypedKey = "calve.retyped";

// Counts what a snapshot adds and removes, for its summary.
class SummaryBuilder {
 public:
  void Added(const DataFile& file) { Count(added_, file); }
  void Removed(const DataFile& file) { Count(removed_, file); }

  // A total that `parent` lacks cannot be known, and is left out.
  Properties Build(const Snapshot* parent) const;

 private:
  struct Counts {
    int64_t data_files = 0;
    int64_t records = 0;
    int64_t bytes = 0;
    int64_t delete_files = 0;
    int64_t position_delete_files = 0;
    int64_t equality_delete_files = 0;
    int64_t deletion_vectors = 0;
    int64_t position_deletes = 0;
    int64_t equality_deletes = 0;
  };

  void Count(Counts& counts, const DataFile& file);

  Counts added_;
  Counts removed_;
  std::set<std::pair<int32_t, std::string>> partitions_;
};

}  // namespace calve
