#include "data/avro/avro_writer.h"

#include <arrow/record_batch.h>
#include <arrow/type_traits.h>
#include <arrow/util/bit_util.h>

#include <algorithm>
#include <array>
#include <random>

#include "avro/container.h"
#include "base/error.h"
#include "data/fact_collector.h"
#include "spec/codec/avro_schema.h"
#include "spec/table_metadata.h"

namespace calve {
namespace {

// Encodes the cells of one column as AvroSchemaJson() describes them. It must not outlive the field or the column.
class AvroCellWriter {
 public:
  AvroCellWriter(const Field& field, const arrow::ArrayData& column)
      : column_(&column),
        type_(field.type.id),
        in_union_(!field.required && type_ != TypeId::kUnknown),
        decimal_width_(type_ == TypeId::kDecimal ? DecimalByteWidth(field.type.precision) : 0) {
    const arrow::ArrayData& holder = type_ == TypeId::kMap ? *column.child_data[0] : column;
    children_offset_ = type_ == TypeId::kList ? 0 : holder.offset;
    const Field variant_part{.type = Primitive(TypeId::kBinary), .required = true};
    for (size_t at = 0; at < holder.child_data.size(); ++at) {
      children_.emplace_back(type_ == TypeId::kVariant ? variant_part : field.type.fields[at], *holder.child_data[at]);
    }
    if (arrow::is_base_binary_like(column.type->id()) || arrow::is_fixed_size_binary(column.type->id())) {
      bytes_.emplace(column);
    }
  }

  void Write(int64_t row, avro::Encoder& out) const {
    if (in_union_ && !out.Present(column_->IsValid(row))) return;
    switch (type_) {
      case TypeId::kUnknown:
        break;
      case TypeId::kBoolean:
        out.Boolean(arrow::bit_util::GetBit(column_->buffers[1]->data(), column_->offset + row));
        break;
      case TypeId::kInt:
      case TypeId::kDate:
        out.Long(At<int32_t>(row));
        break;
      case TypeId::kLong:
      case TypeId::kTime:
      case TypeId::kTimestamp:
      case TypeId::kTimestampTz:
      case TypeId::kTimestampNs:
      case TypeId::kTimestampTzNs:
        out.Long(At<int64_t>(row));
        break;
      case TypeId::kFloat:
        out.Float(At<float>(row));
        break;
      case TypeId::kDouble:
        out.Double(At<double>(row));
        break;
      case TypeId::kDecimal:
        std::ranges::reverse_copy((*bytes_)[row].substr(0, decimal_width_), std::back_inserter(out.bytes()));
        break;
      case TypeId::kUuid:
      case TypeId::kFixed:
        out.Fixed((*bytes_)[row]);
        break;
      case TypeId::kString:
      case TypeId::kBinary:
      case TypeId::kGeometry:
      case TypeId::kGeography:
        out.Bytes((*bytes_)[row]);
        break;
      case TypeId::kStruct:
      case TypeId::kVariant:
        WriteChildren(row, out);
        break;
      case TypeId::kList:
      case TypeId::kMap:
        out.BeginItems(At<int32_t>(row + 1) - At<int32_t>(row));
        for (int64_t item = At<int32_t>(row); item < At<int32_t>(row + 1); ++item) WriteChildren(item, out);
        out.EndItems();
        break;
    }
  }

 private:
  template <typename T>
  T At(int64_t row) const {
    return column_->GetValues<T>(1)[row];
  }

  void WriteChildren(int64_t row, avro::Encoder& out) const {
    for (const AvroCellWriter& child : children_) child.Write(children_offset_ + row, out);
  }

  const arrow::ArrayData* column_;
  TypeId type_;
  bool in_union_;
  int32_t decimal_width_;
  int64_t children_offset_ = 0;
  std::optional<CellBytes> bytes_;
  std::vector<AvroCellWriter> children_;
};

avro::Codec AvroCodecOf(const Properties& properties) {
  constexpr std::string_view kKey = "write.avro.compression-codec";
  const std::string name = ToLower(GetString(properties, kKey, "gzip"));
  if (const std::optional<avro::Codec> codec = avro::ParseCodecProperty(name)) return *codec;
  if (name == "none") return avro::Codec::kNull;
  Fail(ErrorKind::kInvalid, "{} is {}, but must be gzip, zstd, snappy or uncompressed", kKey, Quote(name));
}

// A data file's name holds a random UUID, so this differs from file to file and still replays in a simulation.
avro::SyncMarker SyncMarkerFor(const std::string& location) {
  std::mt19937_64 random(std::hash<std::string>()(location));
  return std::bit_cast<avro::SyncMarker>(std::array<uint64_t, 2>{random(), random()});
}

// Avro has no groups of rows: each block goes to the file as soon as it is full.
class AvroWriter final : public FileWriter {
 public:
  AvroWriter(const Schema& schema, avro::ContainerWriter container, std::unique_ptr<OutputFile> file)
      : schema_(&schema), container_(std::move(container)), file_(std::move(file)), collector_(schema) {}

  void Append(const Batch& rows) override {
    std::vector<AvroCellWriter> columns;
    columns.reserve(schema_->fields.size());
    for (int at = 0; at < rows->num_columns(); ++at)
      columns.emplace_back(schema_->fields[at], *rows->column_data()[at]);
    for (int64_t row = 0; row < rows->num_rows(); ++row) {
      for (const AvroCellWriter& column : columns) column.Write(row, container_.encoder());
      container_.EndRecord();
    }
    file_->Write(container_.TakeFinishedBlocks());
    collector_.Add(*rows);
  }

  void EndGroup() override {}

  void WriteGroup(std::span<const Batch> batches) override {
    for (const Batch& rows : batches) Append(rows);
  }

  int64_t size() const override { return container_.size(); }
  int64_t group_size() const override { return 0; }
  int64_t memory() const override { return std::min(kMostHeldBytes, kLeastHeldBytes + (8 * size())); }

  WrittenFile Close() override {
    file_->Write(container_.Finish());
    WrittenFile written{.size = file_->position(), .columns = collector_.facts()};
    file_->Close();
    return written;
  }

 private:
  // Storage's buffer, and up to one block both plain and compressed.
  static constexpr int64_t kLeastHeldBytes = 128 << 10;
  static constexpr int64_t kMostHeldBytes = 1 << 20;

  const Schema* schema_;
  avro::ContainerWriter container_;
  std::unique_ptr<OutputFile> file_;
  FactCollector collector_;
};

class AvroFactory final : public FileWriterFactory {
 public:
  AvroFactory(const Schema& schema, avro::Codec codec)
      : schema_(schema),
        schema_json_(AvroSchemaJson("table", schema.fields)),
        metadata_{{"iceberg.schema", SchemaToJson(schema)}},
        codec_(codec) {}

  FileFormat format() const override { return FileFormat::kAvro; }
  int64_t group_bytes() const override { return INT64_MAX; }

  std::unique_ptr<FileWriter> Open(std::unique_ptr<OutputFile> file) override {
    avro::ContainerWriter container(schema_json_, codec_, metadata_, SyncMarkerFor(file->location()));
    return std::make_unique<AvroWriter>(schema_, std::move(container), std::move(file));
  }

 private:
  Schema schema_;
  std::string schema_json_;
  avro::Metadata metadata_;
  avro::Codec codec_;
};

}  // namespace

std::unique_ptr<FileWriterFactory> MakeAvroWriterFactory(const Schema& schema, const Properties& properties) {
  return std::make_unique<AvroFactory>(schema, AvroCodecOf(properties));
}

}  // namespace calve
