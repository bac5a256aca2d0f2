// How a snapshot's bytes are spread over files and partitions.

#include <algorithm>
#include <array>
#include <bit>
#include <vector>

#include "base/error.h"
#include "server/page/views.h"
#include "table/inspect/all_partitions.h"
#include "table/inspect/definition.h"

namespace calve {
namespace {

// Buckets double in width. The first holds all under 1 KiB, and the last all from 4 GiB.
constexpr int kFirstSizeBits = 10;
constexpr int kSizeBuckets = 24;

struct SizeBucket {
  int64_t data_files = 0;
  int64_t delete_files = 0;

  bool is_empty() const { return data_files == 0 && delete_files == 0; }
};

struct PartitionBar {
  std::string label;
  int64_t records = 0;
  int64_t files = 0;
  int64_t bytes = 0;
  int64_t delete_files = 0;
};

Inspected InspectedBy(const ViewRequest& request) {
  return {.table = request.table, .snapshot = request.ChosenOrCurrent()};
}

// Gives a row's cell by the name of its column in a metadata table.
Cell NamedCell(const MetadataTableDefinition& definition, const LazyRow& row, std::string_view name) {
  const auto found = std::ranges::find(definition.fields, name, &Field::name);
  Assert(found != definition.fields.end(), "the metadata table has the column");
  return row(static_cast<size_t>(found - definition.fields.begin()));
}

int64_t NamedCount(const MetadataTableDefinition& definition, const LazyRow& row, std::string_view name) {
  return std::get<int64_t>(NamedCell(definition, row, name).value);
}

// "ts_day=2026-01-01, country=NO", with the fields of the partition's own spec.
std::string PartitionLabel(const AllPartitions& partitions, const std::vector<Field>& fields, const PartitionSpec& spec,
                           const Cell& tuple) {
  std::vector<std::string> terms;
  for (size_t at = 0; at < fields.size(); ++at) {
    const size_t in_spec = partitions.PositionsIn(spec.id)[at];
    if (in_spec == AllPartitions::kAbsent) continue;
    const TransformKind kind = spec.fields[in_spec].transform.kind;
    if (kind == TransformKind::kVoid) continue;
    terms.push_back(Format("{}={}", fields[at].name, PartitionValueText(kind, fields[at].type, tuple.parts[at].value)));
  }
  return Join(terms, ", ");
}

// In the order of their values.
std::vector<PartitionBar> PartitionBars(const Inspected& inspected) {
  const TableMetadata& metadata = inspected.table.metadata();
  const AllPartitions partitions(metadata);
  const std::vector<Field> fields = partitions.Column().type.fields;
  const MetadataTableDefinition table = PartitionsTable(inspected);
  std::vector<PartitionBar> bars;
  table.produce([&](const LazyRow& row) {
    const auto count = [&](std::string_view name) { return NamedCount(table, row, name); };
    bars.push_back({.records = count("record_count"),
                    .files = count("file_count"),
                    .bytes = count("total_data_file_size_in_bytes"),
                    .delete_files = count("position_delete_file_count") + count("equality_delete_file_count")});
    if (!partitions.empty()) {
      const PartitionSpec& spec = metadata.SpecById(static_cast<int32_t>(count("spec_id")));
      bars.back().label = PartitionLabel(partitions, fields, spec, NamedCell(table, row, "partition"));
    }
    return true;
  });
  return bars;
}

}  // namespace

ResultRow SizesView(const ViewRequest& request) {
  const Inspected inspected = InspectedBy(request);
  const MetadataTableDefinition files = FilesTable(inspected);
  std::array<SizeBucket, kSizeBuckets> buckets{};
  files.produce([&](const LazyRow& row) {
    // Many deletion vectors share a file, so each counts with its own size.
    const Value part = NamedCell(files, row, "content_size_in_bytes").value;
    const int64_t bytes = IsNull(part) ? NamedCount(files, row, "file_size_in_bytes") : std::get<int64_t>(part);
    const int bits = std::bit_width(static_cast<uint64_t>(std::max<int64_t>(bytes, 0)));
    SizeBucket& bucket = buckets.at(static_cast<size_t>(std::clamp(bits - kFirstSizeBits, 0, kSizeBuckets - 1)));
    ++(NamedCount(files, row, "content") == 0 ? bucket.data_files : bucket.delete_files);
    return true;
  });

  ResultRow items = ResultRow::array();
  size_t end = buckets.size();
  while (end > 0 && buckets.at(end - 1).is_empty()) --end;
  for (size_t at = 0; at < end; ++at) {
    if (items.empty() && buckets.at(at).is_empty()) continue;
    const int64_t below = int64_t{1} << (kFirstSizeBits + at);
    items.push_back({{"from_bytes", at == 0 ? 0 : below / 2},
                     {"below_bytes", at + 1 == buckets.size() ? ResultRow() : ResultRow(below)},
                     {"data_files", buckets.at(at).data_files},
                     {"delete_files", buckets.at(at).delete_files}});
  }
  return {{"items", std::move(items)}};
}

ResultRow PartitionsView(const ViewRequest& request) {
  const std::string order = request.Text("order").value_or("value");
  if (order != "value" && order != "bytes" && order != "files" && order != "records") {
    Fail(ErrorKind::kUsage, "the parameter order takes value, bytes, files or records, not {}", Quote(order));
  }
  const ViewWindow window = request.Window();
  std::vector<PartitionBar> bars = PartitionBars(InspectedBy(request));
  const auto measure = order == "files"     ? &PartitionBar::files
                       : order == "records" ? &PartitionBar::records
                                            : &PartitionBar::bytes;
  if (order != "value") std::ranges::stable_sort(bars, std::greater(), measure);
  ResultRow answer = window.Of(bars.size(), [&](size_t at) -> ResultRow {
    return {{"partition", bars[at].label},
            {"records", bars[at].records},
            {"files", bars[at].files},
            {"bytes", bars[at].bytes},
            {"delete_files", bars[at].delete_files}};
  });
  answer["largest"] = bars.empty() ? 0 : std::ranges::max(bars, {}, measure).*measure;
  return answer;
}

}  // namespace calve
