#include "spec/manifest/metrics_reader.h"

#include <algorithm>

namespace calve {
namespace {

bool IsSmallFieldId(FieldId id) { return id >= 0 && id < 1 << 16; }

void AssignBound(std::optional<std::string>& bound, std::optional<std::string_view> bytes) {
  if (bytes) {
    bound = *bytes;
  } else {
    bound.reset();
  }
}

}  // namespace

MetricsReader::MetricsReader(const std::optional<std::vector<FieldId>>& wanted) : wants_all_(!wanted) {
  if (!wanted) return;
  for (const FieldId id : *wanted) Add(id);
}

uint32_t MetricsReader::Add(FieldId id) {
  columns_.push_back({.id = id});
  if (IsSmallFieldId(id) && id >= std::ssize(slot_by_id_)) slot_by_id_.resize(id + 1);
  return (IsSmallFieldId(id) ? slot_by_id_[id] : slot_by_large_id_[id]) = columns_.size();
}

uint32_t MetricsReader::FindOrAddRare(FieldId id) {
  if (const auto found = slot_by_large_id_.find(id); found != slot_by_large_id_.end()) return found->second;
  return wants_all_ ? Add(id) : 0;
}

[[gnu::always_inline]] inline MetricsReader::Column* MetricsReader::Find(FieldId id) {
  uint32_t slot = static_cast<size_t>(id) < slot_by_id_.size() ? slot_by_id_[id] : 0;
  if (slot == 0 && (wants_all_ || !IsSmallFieldId(id))) slot = FindOrAddRare(id);
  if (slot == 0) return nullptr;
  Column& column = columns_[slot - 1];
  if (!column.seen) {
    column.seen = true;
    seen_.push_back(slot - 1);
  }
  return &column;
}

template <typename ReadValue>
void MetricsReader::ReadMap(avro::Decoder& in, const ReadStep& map, const ReadValue& read_value) {
  const ReadStep& key = map.children[0];
  const ReadStep& value = map.children[1];
  avro::Decoder local = in;  // A copy whose address does not escape stays in registers.
  local.ForEachItem([&] {
    key.Present(local);
    const FieldId id = local.Int();
    value.Present(local);
    read_value(local, Find(id));
  });
  in = local;
}

void MetricsReader::ReadCounts(avro::Decoder& in, const ReadStep& map, Count which) {
  if (!wants_all_ && columns_.empty()) {
    in.Skip(*map.type);
    return;
  }
  ReadMap(in, map, [which](avro::Decoder& from, Column* column) {
    const int64_t count = from.Long();
    if (column != nullptr && count >= 0) column->counts[which] = count;  // Some writers put -1 for unknown.
  });
}

void MetricsReader::ReadBounds(avro::Decoder& in, const ReadStep& map, Bound which) {
  ReadMap(in, map, [which](avro::Decoder& from, Column* column) {
    const std::string_view bytes = from.Bytes();
    if (column != nullptr) column->bounds[which] = bytes;
  });
}

void MetricsReader::MoveTo(std::vector<ColumnMetrics>& metrics) {
  const auto id_at = [this](uint32_t place) { return columns_[place].id; };
  if (!std::ranges::is_sorted(seen_, {}, id_at)) std::ranges::sort(seen_, {}, id_at);
  metrics.resize(seen_.size());
  for (size_t i = 0; i < seen_.size(); ++i) {
    Column& column = columns_[seen_[i]];
    ColumnMetrics& out = metrics[i];
    out.field_id = column.id;
    out.size = column.counts[kSize];
    out.values = column.counts[kValues];
    out.nulls = column.counts[kNulls];
    out.nans = column.counts[kNans];
    AssignBound(out.lower, column.bounds[kLower]);
    AssignBound(out.upper, column.bounds[kUpper]);
    column = {.id = column.id};
  }
  seen_.clear();
}

}  // namespace calve
