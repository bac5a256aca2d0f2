#include "spec/data_file.h"

#include <algorithm>
#include <array>

namespace calve {
namespace {

constexpr std::array<std::string_view, 4> kFileFormatNames = {"parquet", "orc", "avro", "puffin"};

}  // namespace

std::string_view ToString(FileFormat format) { return kFileFormatNames[static_cast<size_t>(format)]; }

std::optional<FileFormat> ParseFileFormat(std::string_view text) {
  const auto same_letter = [](char given, char lower) { return (given | 0x20) == lower; };
  for (size_t i = 0; i < kFileFormatNames.size(); ++i) {
    if (std::ranges::equal(text, kFileFormatNames[i], same_letter)) return static_cast<FileFormat>(i);
  }
  return std::nullopt;
}

const ColumnMetrics* DataFile::FindMetrics(FieldId id) const {
  const auto found = std::ranges::lower_bound(metrics, id, {}, &ColumnMetrics::field_id);
  return found != metrics.end() && found->field_id == id ? &*found : nullptr;
}

}  // namespace calve
