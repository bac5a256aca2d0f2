#include "data/parquet/parquet_inspection.h"

#include <parquet/arrow/schema.h>
#include <parquet/column_reader.h>
#include <parquet/file_reader.h>

#include <algorithm>

#include "data/arrow_io.h"
#include "data/arrow_status.h"

namespace calve {
namespace {

template <typename Physical, typename Visit>
void VisitStoredValues(parquet::ParquetFileReader& file, int leaf, const Visit& visit) {
  constexpr int64_t kAtOnce = 4096;
  std::vector<typename Physical::c_type> values(kAtOnce);
  std::vector<int16_t> definitions(kAtOnce);
  std::vector<int16_t> repetitions(kAtOnce);
  for (int index = 0; index < file.metadata()->num_row_groups(); ++index) {
    const auto group = file.RowGroup(index);
    const auto column = std::static_pointer_cast<parquet::TypedColumnReader<Physical>>(group->Column(leaf));
    int64_t count = 0;
    while (column->ReadBatch(kAtOnce, definitions.data(), repetitions.data(), values.data(), &count) > 0) {
      std::for_each_n(values.begin(), count, visit);
    }
  }
}

// Adds to Arrow's view of the columns what only Parquet's annotations and the values tell.
class ParquetInspector {
 public:
  ParquetInspector(parquet::ParquetFileReader& file, TimeUnits units) : file_(&file), units_(units) {}

  arrow::FieldVector Inspect() {
    parquet::ArrowReaderProperties properties;
    properties.set_arrow_extensions_enabled(false);
    parquet::arrow::SchemaManifest manifest;
    Check(parquet::arrow::SchemaManifest::Make(file_->metadata()->schema(), nullptr, properties, &manifest));
    arrow::FieldVector fields = RefineAll(manifest.schema_fields, "");
    // The reader has one unit for all INT96 columns of a file.
    if (needs_nanos_ && !beyond_nanos_.empty()) {
      Fail(ErrorKind::kInvalid,
           "column {} has times outside the years 1677 to 2262, and the file has times with nanoseconds; no Iceberg "
           "type holds both",
           Quote(beyond_nanos_));
    }
    return fields;
  }

 private:
  using Column = parquet::arrow::SchemaField;

  arrow::FieldVector RefineAll(const std::vector<Column>& columns, const std::string& parent) {
    arrow::FieldVector fields;
    for (const Column& column : columns) fields.push_back(Refine(column, ChildPath(parent, column.field->name())));
    return fields;
  }

  StoredField Refine(const Column& column, const std::string& path) {
    if (column.is_leaf()) return RefineLeaf(column, path);
    const arrow::FieldVector children = RefineAll(column.children, path);
    const arrow::Type::type kind = column.field->type()->id();
    if (kind == arrow::Type::LIST) return column.field->WithType(arrow::list(children.at(0)));
    if (kind == arrow::Type::MAP) return column.field->WithType(Unwrap(arrow::MapType::Make(children.at(0))));
    const StoredField field = column.field->WithType(arrow::struct_(children));
    const bool is_variant = std::ranges::any_of(column.children, [&](const Column& child) {
      return child.is_leaf() && Descriptor(child).schema_node()->parent()->logical_type()->is_variant();
    });
    return is_variant ? WithMeaning(field, Primitive(TypeId::kVariant)) : field;
  }

  StoredField RefineLeaf(const Column& column, const std::string& path) {
    const parquet::LogicalType& logical = *Descriptor(column).logical_type();
    if (logical.is_UUID()) return WithMeaning(column.field, Primitive(TypeId::kUuid));
    if (logical.is_enum()) return WithMeaning(column.field, Primitive(TypeId::kString));
    if (logical.is_geometry()) {
      return WithMeaning(column.field, {.id = TypeId::kGeometry,
                                        .crs = CrsOf(static_cast<const parquet::GeometryLogicalType&>(logical).crs())});
    }
    if (logical.is_geography()) {
      const auto& geography = static_cast<const parquet::GeographyLogicalType&>(logical);
      const std::string algorithm(geography.algorithm_name());
      return WithMeaning(column.field, {.id = TypeId::kGeography,
                                        .crs = CrsOf(geography.crs()),
                                        .algorithm = algorithm == "spherical" ? "" : algorithm});
    }
    return units_ == TimeUnits::kAsNeeded ? column.field->WithType(TypeInNeededUnit(column, path)) : column.field;
  }

  std::shared_ptr<arrow::DataType> TypeInNeededUnit(const Column& column, const std::string& path) {
    using arrow::TimeUnit;
    const auto& type = column.field->type();
    if (type->Equals(arrow::time64(TimeUnit::NANO)) && !HasNanos(column)) return arrow::time64(TimeUnit::MICRO);
    const auto* timestamp = dynamic_cast<const arrow::TimestampType*>(type.get());
    if (timestamp == nullptr || timestamp->unit() != TimeUnit::NANO) return type;
    const bool is_int96 = Descriptor(column).physical_type() == parquet::Type::INT96;
    const bool has_nanos = is_int96 ? Int96HasNanos(column, path) : HasNanos(column);
    needs_nanos_ |= has_nanos;
    return arrow::timestamp(has_nanos ? TimeUnit::NANO : TimeUnit::MICRO, is_int96 ? "UTC" : timestamp->timezone());
  }

  bool HasNanos(const Column& column) const {
    bool found = false;
    VisitStoredValues<parquet::Int64Type>(*file_, column.column_index, [&](int64_t at) { found |= at % 1000 != 0; });
    return found;
  }

  bool Int96HasNanos(const Column& column, const std::string& path) {
    bool found = false;
    VisitStoredValues<parquet::Int96Type>(*file_, column.column_index, [&](const parquet::Int96& stored) {
      const auto nanos_of_day = static_cast<int64_t>((uint64_t{stored.value[1]} << 32) | stored.value[0]);
      const Int128 days = Int128{stored.value[2]} - parquet::kJulianToUnixEpochDays;
      const Int128 nanos = (days * parquet::kNanosecondsPerDay) + nanos_of_day;
      found |= nanos_of_day % 1000 != 0;
      if (nanos < INT64_MIN || nanos > INT64_MAX) beyond_nanos_ = path;
    });
    return found;
  }

  static std::string CrsOf(const std::string& crs) { return crs == kDefaultCrs ? "" : crs; }

  const parquet::ColumnDescriptor& Descriptor(const Column& leaf) const {
    return *file_->metadata()->schema()->Column(leaf.column_index);
  }

  parquet::ParquetFileReader* file_;
  TimeUnits units_;
  bool needs_nanos_ = false;
  std::string beyond_nanos_;  // An INT96 column that nanoseconds cannot span.
};

// Empty unless they ascend within the file.
std::vector<int64_t> RowGroupOffsets(const parquet::FileMetaData& footer, int64_t file_size) {
  std::vector<int64_t> offsets;
  for (int index = 0; index < footer.num_row_groups() && footer.num_columns() > 0; ++index) {
    const auto group = footer.RowGroup(index);
    const auto chunk = group->ColumnChunk(0);
    int64_t offset = chunk->data_page_offset();
    if (chunk->dictionary_page_offset() > 0) offset = std::min(offset, chunk->dictionary_page_offset());
    if (offset >= file_size || offset <= (offsets.empty() ? 0 : offsets.back())) return {};
    offsets.push_back(offset);
  }
  return offsets;
}

}  // namespace

StoredFile InspectParquet(std::unique_ptr<InputFile> file, TimeUnits units) {
  const int64_t size = file->size();
  const auto input = std::make_shared<ArrowInput>(std::move(file));
  return input->Guard([&] {
    parquet::ReaderProperties properties;
    properties.enable_buffered_stream();
    const auto reader = parquet::ParquetFileReader::Open(input, properties);
    return StoredFile{.fields = ParquetInspector(*reader, units).Inspect(),
                      .rows = reader->metadata()->num_rows(),
                      .split_offsets = RowGroupOffsets(*reader->metadata(), size)};
  });
}

}  // namespace calve
