#pragma once

#include <algorithm>
#include <string>
#include <string_view>

namespace calve {

// The column for a name of --metadata: "source.lsn" is "_source_lsn".
inline std::string MetadataColumn(std::string_view name) {
  std::string column = "_" + std::string(name);
  std::ranges::replace(column, '.', '_');
  return column;
}

}  // namespace calve
