#include "data/existing_file.h"

#include <arrow/record_batch.h>
#include <arrow/util/key_value_metadata.h>

#include <algorithm>

#include "base/error.h"
#include "data/avro/avro_reader.h"
#include "data/fact_collector.h"
#include "data/metrics.h"
#include "data/orc/orc_reader.h"
#include "data/parquet/parquet_inspection.h"
#include "data/projection.h"
#include "data/required_columns.h"

namespace calve {
namespace {

FileFormat FormatByMagic(InputFile& input) {
  const std::string magic = input.Read(0, std::min<int64_t>(input.size(), 4));
  if (magic == "PAR1") return FileFormat::kParquet;
  if (magic.starts_with("ORC")) return FileFormat::kOrc;
  if (magic == "Obj\1") return FileFormat::kAvro;
  Fail(ErrorKind::kInvalid, "cannot read {}: it is not a Parquet, ORC or Avro file", input.location());
}

struct OpenedFile {
  DataFile file;
  StoredFile stored;
};

OpenedFile OpenExisting(Storage& storage, const std::string& location, TimeUnits units) {
  auto input = storage.Open({.location = location});
  DataFile file{.location = location, .format = FormatByMagic(*input), .file_size = input->size()};
  StoredFile stored = file.format == FileFormat::kParquet ? InspectParquet(std::move(input), units)
                      : file.format == FileFormat::kOrc   ? InspectOrc(std::move(input), units)
                                                          : InspectAvro(std::move(input));
  file.record_count = stored.rows;
  file.split_offsets = stored.split_offsets;
  return {std::move(file), std::move(stored)};
}

// PyIceberg cannot read a file with a column that the mapping lacks. Ids from another table would mix columns up.
void CheckNamesAndIds(const arrow::FieldVector& fields, arrow::Type::type parent, const NameMapping& mapping) {
  for (const StoredField& field : fields) {
    std::string name = parent == arrow::Type::LIST ? "element" : field->name();
    if (parent == arrow::Type::MAP) name = field == fields.front() ? "key" : "value";
    const int id_at = field->metadata() ? field->metadata()->FindKey(kFieldIdKey) : -1;
    const auto mapped = std::ranges::find_if(mapping, [&](const MappedField& known) {
      return std::ranges::any_of(
          known.names, [&](const auto& other) { return other == name || (id_at >= 0 && SanitizeName(other) == name); });
    });
    if (mapped == mapping.end())
      Fail(ErrorKind::kInvalid, "the table lacks its column {}. Add that first", Quote(name));
    if (id_at >= 0 && ParseInteger(field->metadata()->value(id_at)) != mapped->field_id) {
      Fail(ErrorKind::kInvalid, "its column {} has another field id than the table's", Quote(name));
    }
    if (mapped->fields.empty()) continue;
    const arrow::Type::type kind = field->type()->id();
    const StoredField& holder = kind == arrow::Type::MAP ? field->type()->field(0) : field;
    CheckNamesAndIds(holder->type()->fields(), kind, mapped->fields);
  }
}

template <typename Work>
auto NamingFile(const std::string& location, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    throw error.At(Format("cannot read {}", location));
  }
}

}  // namespace

ExistingFile InspectFile(Storage& storage, const std::string& location) {
  const OpenedFile opened = OpenExisting(storage, location, TimeUnits::kAsNeeded);
  return {.file = opened.file, .schema = NamingFile(location, [&] { return SchemaOfStored(opened.stored.fields); })};
}

// Every row is read: footers count no NaNs, their bounds vary with the writer, and a damaged file must stay out.
DataFile DescribeFile(Storage& storage, const std::string& location, const Schema& schema, const Properties& properties,
                      const std::shared_ptr<const NameMapping>& mapping) {
  auto [file, stored] = OpenExisting(storage, location, TimeUnits::kAsDeclared);
  if (mapping) NamingFile(location, [&] { CheckNamesAndIds(stored.fields, arrow::Type::STRUCT, *mapping); });
  const ReadRequest request{.projection = schema, .name_mapping = mapping};
  const MetricsPlan plan(schema, properties);
  FactCollector collector(schema);
  NanCounts nans;
  for (const auto reader = OpenFileReader(storage, file, request); const auto batch = reader->Next();) {
    NamingFile(location, [&] { CheckRequired(*batch->rows, schema); });
    collector.Add(*batch->rows);
    plan.CountNans(*batch->rows, nans);
  }
  // A column that the file lacks may get its value from the partition, so nothing is known of it.
  const Projection projection(stored.fields, request);
  std::vector<ColumnFacts> facts = collector.facts();
  std::erase_if(facts, [&](const ColumnFacts& column) { return !projection.LeafOf(column.field_id); });
  file.metrics = plan.Summarize(facts, nans);
  return file;
}

}  // namespace calve
