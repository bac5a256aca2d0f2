#pragma once

#include <string>
#include <string_view>

#include "spec/data_file.h"
#include "spec/metadata_columns.h"

// Which data files a file of position deletes is for, as far as its entry tells.
namespace calve {

// Empty if there may be several, and for any other kind of file.
inline std::string_view SoleDataFileOf(const DataFile& deletes) {
  if (deletes.content != FileContent::kPositionDeletes) return {};
  if (!deletes.referenced_data_file.empty()) return deletes.referenced_data_file;
  const ColumnMetrics* paths = deletes.FindMetrics(kDeletedPathColumnId);
  if (paths == nullptr || !paths->lower || paths->lower != paths->upper) return {};
  return *paths->lower;
}

inline bool MayNamePath(const DataFile& deletes, const std::string& path) {
  const ColumnMetrics* paths = deletes.FindMetrics(kDeletedPathColumnId);
  return paths == nullptr || !((paths->lower && path < *paths->lower) || (paths->upper && path > *paths->upper));
}

}  // namespace calve
