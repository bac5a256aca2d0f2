#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "spec/data_file.h"
#include "spec/manifest/read_plan.h"

namespace calve {

// Turns the six maps of a manifest entry, each by field id, into one ColumnMetrics for each column. It allocates only
// when it meets a new column.
class MetricsReader {
 public:
  enum Count : uint8_t { kSize, kValues, kNulls, kNans };
  enum Bound : uint8_t { kLower, kUpper };

  // Absent: all columns.
  explicit MetricsReader(const std::optional<std::vector<FieldId>>& wanted);

  void ReadCounts(avro::Decoder& in, const ReadStep& map, Count which);
  void ReadBounds(avro::Decoder& in, const ReadStep& map, Bound which);

  // Replaces `metrics` with those read since the last call, whose bytes must still be there.
  void MoveTo(std::vector<ColumnMetrics>& metrics);

 private:
  struct Column {
    FieldId id = 0;
    bool seen = false;
    std::array<std::optional<int64_t>, 4> counts;
    std::array<std::optional<std::string_view>, 2> bounds;
  };

  template <typename ReadValue>
  void ReadMap(avro::Decoder& in, const ReadStep& map, const ReadValue& read_value);
  Column* Find(FieldId id);
  uint32_t FindOrAddRare(FieldId id);
  uint32_t Add(FieldId id);

  bool wants_all_;
  std::vector<Column> columns_;
  std::vector<uint32_t> seen_;  // Places in `columns_`.

  // One more than a column's place; 0 if it has none. Only very large ids, such as those of delete files, are hashed.
  std::vector<uint32_t> slot_by_id_;
  std::unordered_map<FieldId, uint32_t> slot_by_large_id_;
};

}  // namespace calve
