#include <algorithm>
#include <ranges>
#include <utility>

#include "avro/container.h"
#include "base/error.h"
#include "spec/codec/avro_schema.h"
#include "spec/codec/json.h"
#include "spec/manifest.h"
#include "spec/manifest/encode.h"
#include "spec/manifest/entry_rules.h"
#include "spec/manifest/layout.h"
#include "spec/manifest/partition_ranges.h"
#include "spec/value_codec.h"

namespace calve {
namespace {

constexpr int64_t kV1BlockSize = int64_t{64} << 20;  // Required, though no reader uses it.

avro::Codec ManifestCodec(const Properties& properties) {
  constexpr std::string_view kKey = "write.manifest.compression-codec";
  const std::string name = ToLower(GetString(properties, kKey, "gzip"));
  if (const std::optional<avro::Codec> codec = avro::ParseCodecProperty(name)) return *codec;
  Fail(ErrorKind::kInvalid, "{} is {}; expected gzip, zstd, snappy or uncompressed", kKey, Quote(name));
}

// Readers bind the header's spec to the header's schema, so that must still have the spec's columns.
const Schema& SchemaForHeader(const TableMetadata& table, const PartitionSpec& spec) {
  const auto has_sources = [&spec](const Schema& schema) {
    return std::ranges::all_of(
        spec.fields, [&schema](const PartitionField& field) { return schema.FindField(field.source_id) != nullptr; });
  };
  if (has_sources(table.schema())) return table.schema();
  for (const auto& schema : std::views::reverse(table.schemas)) {
    if (has_sources(*schema)) return *schema;
  }
  return table.schema();
}

avro::Metadata ManifestHeader(const TableMetadata& table, const PartitionSpec& spec, ManifestContent content) {
  const Schema& schema = SchemaForHeader(table, spec);
  JsonWriter spec_json;
  WritePartitionFieldsJson(spec_json, spec.fields);
  avro::Metadata header = {{"schema", SchemaToJson(schema)},
                           {"schema-id", std::to_string(schema.id)},
                           {"partition-spec", spec_json.Finish()},
                           {"partition-spec-id", std::to_string(spec.id)},
                           {"format-version", std::to_string(table.format_version)}};
  if (table.format_version >= 2) header["content"] = content == ManifestContent::kData ? "data" : "deletes";
  return header;
}

std::vector<Field> PartitionTypeToWrite(const TableMetadata& table, const PartitionSpec& spec) {
  for (const PartitionField& field : spec.fields) {
    if (field.transform.kind == TransformKind::kUnknown) {
      Fail(ErrorKind::kInvalid, "cannot write with partition spec {}: the transform {} is not supported", spec.id,
           Quote(field.transform.unknown_name));
    }
  }
  return table.PartitionTypeOf(spec);
}

void EncodeFixedValue(avro::Encoder& out, const Field& field, std::string_view bytes, int32_t size) {
  if (std::ssize(bytes) != size) {
    Fail(ErrorKind::kInvalid, "a value of partition field {} does not fit {}", Quote(field.name), ToString(field.type));
  }
  out.Fixed(bytes);
}

void EncodePartitionValue(avro::Encoder& out, const Field& field, const Value& value) {
  const Type& type = field.type;
  if (type.id == TypeId::kUnknown) {
    if (!IsNull(value)) Fail(ErrorKind::kInvalid, "no schema gives the type of partition field {}", Quote(field.name));
    return;
  }
  if (!out.Present(!IsNull(value))) return;
  switch (type.id) {
    case TypeId::kBoolean:
      out.Boolean(std::get<bool>(value));
      break;
    case TypeId::kFloat:
      out.Float(static_cast<float>(std::get<double>(value)));
      break;
    case TypeId::kDouble:
      out.Double(std::get<double>(value));
      break;
    case TypeId::kDecimal: {
      const int32_t width = DecimalByteWidth(type.precision);
      EncodeFixedValue(out, field, DecimalToBytes(std::get<Int128>(value), width), width);
      break;
    }
    case TypeId::kUuid:
    case TypeId::kFixed:
      EncodeFixedValue(out, field, std::get<std::string>(value), type.id == TypeId::kUuid ? 16 : type.length);
      break;
    case TypeId::kString:
    case TypeId::kBinary:
      out.Bytes(std::get<std::string>(value));
      break;
    default:
      out.Long(std::get<int64_t>(value));
  }
}

template <typename T>
void EncodeMetric(avro::Encoder& out, const std::vector<ColumnMetrics>& columns,
                  std::optional<T> ColumnMetrics::* metric) {
  const auto count = std::ranges::count_if(columns, &std::optional<T>::has_value, metric);
  if (!out.Present(count != 0)) return;
  out.BeginItems(count);
  for (const ColumnMetrics& column : columns) {
    const std::optional<T>& value = column.*metric;
    if (!value) continue;
    out.Long(column.field_id);
    if constexpr (std::is_same_v<T, int64_t>) {
      out.Long(*value);
    } else {
      out.Bytes(*value);
    }
  }
  out.EndItems();
}

template <typename Number>
void EncodeNumbersOrNull(avro::Encoder& out, const std::vector<Number>& numbers) {
  if (!out.Present(!numbers.empty())) return;
  out.BeginItems(std::ssize(numbers));
  for (const Number number : numbers) out.Long(number);
  out.EndItems();
}

// In the order of manifest_layout::EntryFields().
void EncodeDataFile(avro::Encoder& out, const DataFile& file, const std::vector<Field>& partition_type, int version) {
  if (version >= 2) out.Long(std::to_underlying(file.content));
  out.Bytes(file.location);
  out.Bytes(ToUpper(ToString(file.format)));
  for (size_t i = 0; i < partition_type.size(); ++i) EncodePartitionValue(out, partition_type[i], file.partition[i]);
  out.Long(file.record_count);
  out.Long(file.file_size);
  if (version == 1) out.Long(kV1BlockSize);
  EncodeMetric(out, file.metrics, &ColumnMetrics::size);
  EncodeMetric(out, file.metrics, &ColumnMetrics::values);
  EncodeMetric(out, file.metrics, &ColumnMetrics::nulls);
  EncodeMetric(out, file.metrics, &ColumnMetrics::nans);
  EncodeMetric(out, file.metrics, &ColumnMetrics::lower);
  EncodeMetric(out, file.metrics, &ColumnMetrics::upper);
  EncodeBytesOrNull(out, file.key_metadata);
  EncodeNumbersOrNull(out, file.split_offsets);
  if (version >= 2) EncodeNumbersOrNull(out, file.equality_ids);
  EncodeOptionalLong(out, file.sort_order_id);
  if (version >= 2) EncodeBytesOrNull(out, file.referenced_data_file);
  if (version >= 3) {
    EncodeOptionalLong(out, file.first_row_id);
    EncodeOptionalLong(out, file.content_offset);
    EncodeOptionalLong(out, file.content_size);
  }
}

void CountEntry(const ManifestEntry& entry, ManifestFile& manifest) {
  const auto count = [&entry](std::optional<int32_t>& files, std::optional<int64_t>& rows) {
    ++*files;
    *rows += entry.file.record_count;
  };
  if (entry.status == EntryStatus::kAdded) count(manifest.added_files, manifest.added_rows);
  if (entry.status == EntryStatus::kExisting) count(manifest.existing_files, manifest.existing_rows);
  if (entry.status == EntryStatus::kDeleted) count(manifest.deleted_files, manifest.deleted_rows);

  SequenceNumber& lowest = manifest.min_sequence_number;
  if (entry.is_live() && entry.sequence_number &&
      (lowest == kUnassignedSequenceNumber || *entry.sequence_number < lowest)) {
    lowest = *entry.sequence_number;
  }
}

}  // namespace

struct ManifestWriter::State {
  int version;
  std::vector<Field> partition_type;
  avro::ContainerWriter file;
  PartitionRanges ranges;
  ManifestFile manifest;
};

ManifestWriter::ManifestWriter(const TableMetadata& table, int32_t spec_id, ManifestContent content,
                               SnapshotId snapshot_id) {
  const PartitionSpec& spec = table.SpecById(spec_id);
  const std::vector<Field> partition_type = PartitionTypeToWrite(table, spec);
  const std::string schema =
      AvroSchemaJson("manifest_entry", manifest_layout::EntryFields(table.format_version, partition_type));
  state_ = std::make_unique<State>(State{.version = table.format_version,
                                         .partition_type = partition_type,
                                         .file = {schema, ManifestCodec(table.properties),
                                                  ManifestHeader(table, spec, content), manifest_layout::kSyncMarker},
                                         .ranges = PartitionRanges(partition_type.size()),
                                         .manifest = {.spec_id = spec_id,
                                                      .content = content,
                                                      .added_snapshot_id = snapshot_id,
                                                      .added_files = 0,
                                                      .existing_files = 0,
                                                      .deleted_files = 0,
                                                      .added_rows = 0,
                                                      .existing_rows = 0,
                                                      .deleted_rows = 0}});
}

ManifestWriter::~ManifestWriter() = default;

void ManifestWriter::Add(const ManifestEntry& entry) {
  ManifestFile& manifest = state_->manifest;
  const DataFile& file = entry.file;
  if (file.spec_id != manifest.spec_id || file.partition.size() != state_->partition_type.size()) {
    Fail(ErrorKind::kInvalid, "{} was not written with partition spec {}", Quote(file.location), manifest.spec_id);
  }
  ValidateManifestedFile(file, manifest.content);
  ValidateEntryToWrite(entry, state_->version);

  avro::Encoder& out = state_->file.encoder();
  out.Long(std::to_underlying(entry.status));
  const std::optional<SnapshotId> snapshot_id = entry.is_live() ? entry.snapshot_id : manifest.added_snapshot_id;
  if (state_->version == 1) {
    out.Long(snapshot_id.value_or(manifest.added_snapshot_id));
  } else {
    EncodeOptionalLong(out, snapshot_id);
    EncodeOptionalLong(out, entry.sequence_number);
    EncodeOptionalLong(out, entry.file_sequence_number);
  }
  EncodeDataFile(out, file, state_->partition_type, state_->version);
  state_->file.EndRecord();

  state_->ranges.Include(file.partition);
  CountEntry(entry, manifest);
}

int64_t ManifestWriter::size() const { return state_->file.size(); }

ManifestWriter::Result ManifestWriter::Finish(std::string location) {
  Result result{.bytes = state_->file.Finish(), .file = std::move(state_->manifest)};
  result.file.location = std::move(location);
  result.file.length = std::ssize(result.bytes);
  result.file.partitions = state_->ranges.Summaries(state_->partition_type);
  return result;
}

}  // namespace calve
