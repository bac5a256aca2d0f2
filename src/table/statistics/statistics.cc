#include "table/statistics/statistics.h"

#include <arrow/array.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "data/arrow_columns.h"
#include "spec/encryption.h"
#include "spec/puffin.h"
#include "spec/value_codec.h"
#include "table/locations.h"
#include "table/scan.h"

namespace calve {
namespace {

constexpr const char* kDistinctCountProperty = "ndv";

struct SketchedColumn {
  const Field* field = nullptr;
  ColumnPath path;
  ThetaSketchBuilder sketch;
};

void CollectSketchable(const std::vector<Field>& fields, std::vector<FieldId>& ids) {
  for (const Field& field : fields) {
    if (field.type.id == TypeId::kStruct) CollectSketchable(field.type.fields, ids);
    if (!field.type.is_nested() && field.type.id != TypeId::kVariant && field.type.id != TypeId::kUnknown) {
      ids.push_back(field.id);
    }
  }
}

std::vector<FieldId> SketchableIn(const Schema& schema) {
  std::vector<FieldId> ids;
  CollectSketchable(schema.fields, ids);
  return ids;
}

// What is hashed is the spec's single-value form, which but for booleans and decimals is how Arrow holds a value.
void AddToSketch(SketchedColumn& column, const arrow::Array& values) {
  const Type& type = column.field->type;
  const auto add_each = [&](const auto& bytes_at) {
    for (int64_t row = 0; row < values.length(); ++row) {
      if (values.IsValid(row)) column.sketch.Add(bytes_at(row));
    }
  };
  if (type.id == TypeId::kBoolean || type.id == TypeId::kDecimal) {
    add_each([&](int64_t row) { return ToBytes(type, ValueAt(values, row)); });
  } else {
    add_each([cells = CellBytes(*values.data())](int64_t row) { return cells[row]; });
  }
}

std::vector<std::string> ColumnsToSketch(const Table& table, const Schema& schema, std::vector<std::string> names) {
  const std::vector<FieldId> sketchable = SketchableIn(schema);
  for (const std::string& name : names) {
    const Field* field = schema.FindField(name);
    if (field != nullptr && std::ranges::contains(sketchable, field->id)) continue;
    Fail(ErrorKind::kUsage, "{} has no primitive column {} outside lists and maps, so it cannot have statistics",
         table.Label(), Quote(name));
  }
  if (!names.empty()) return names;
  for (const Field& field : SelectFields(schema, sketchable).fields) names.push_back(field.name);
  return names;
}

}  // namespace

Schema SketchableColumns(const Schema& schema) { return SelectFields(schema, SketchableIn(schema)); }

std::vector<ColumnSketch> SketchRows(const Schema& schema, const std::function<void(const BatchConsumer&)>& read) {
  std::vector<SketchedColumn> columns;
  for (const FieldId id : SketchableIn(schema)) {
    columns.push_back({.field = schema.FindField(id), .path = FindColumnPath(schema, id).value()});
  }
  read([&](const Batch& batch) {
    for (SketchedColumn& column : columns) AddToSketch(column, *ColumnAt(*batch, column.path));
  });
  std::vector<ColumnSketch> sketches;
  sketches.reserve(columns.size());
  for (const SketchedColumn& column : columns) {
    sketches.push_back({.field_id = column.field->id, .sketch = column.sketch.Build()});
  }
  return sketches;
}

std::map<FieldId, ThetaSketch> ReadSketches(Storage& storage, const StatisticsFile& file) {
  const std::unique_ptr<InputFile> input = storage.Open({.location = file.location, .length = file.file_size});
  const ReadRange read = [&input](int64_t offset, int64_t length) { return input->Read(offset, length); };
  std::map<FieldId, ThetaSketch> sketches;
  for (const PuffinBlob& blob : ReadPuffinFooter(read, file.file_size, file.location)) {
    if (blob.about.type != kThetaBlobType || blob.about.fields.size() != 1) continue;
    sketches[blob.about.fields[0]] = ParseThetaSketch(ReadPuffinBlob(read, blob, file.location), file.location);
  }
  return sketches;
}

Change StoreSketches(const Snapshot& snapshot, const std::vector<ColumnSketch>& sketches, Properties properties) {
  StatisticsFile file{.snapshot_id = snapshot.id};
  PuffinWriter writer;
  for (const auto& [field_id, sketch] : sketches) {
    properties[kDistinctCountProperty] = std::to_string(sketch.Estimate());
    file.blobs.push_back({.type = std::string(kThetaBlobType),
                          .snapshot_id = snapshot.id,
                          .sequence_number = snapshot.sequence_number,
                          .fields = {field_id},
                          .properties = properties});
    writer.Add(file.blobs.back(), SerializeThetaSketch(sketch), true);
  }
  PuffinWriter::Result puffin = writer.Finish();
  file.file_size = std::ssize(puffin.bytes);
  file.footer_size = puffin.footer_size;

  return [file = std::move(file), bytes = std::move(puffin.bytes)](Attempt& attempt) mutable {
    if (attempt.metadata().FindSnapshot(file.snapshot_id) == nullptr) {
      Fail(ErrorKind::kConflict, "snapshot {} of {} expired while its statistics were computed", file.snapshot_id,
           attempt.table().Label());
    }
    file.location = MetadataFileLocation(attempt.metadata(),
                                         Format("{}-{}.stats", file.snapshot_id, attempt.runtime().random->Uuid()));
    attempt.WriteScratch(file.location, bytes);
    attempt.Stage({update::SetStatistics{file}});
  };
}

void ComputeStatistics(Table& table, const SnapshotChoice& at, const std::vector<std::string>& columns) {
  if (!MasterKeyOf(table.metadata().properties).empty()) {
    Fail(ErrorKind::kUsage, "{} is encrypted, and a statistics file would hold hashes of its values in the clear",
         table.Label());
  }
  const Scan scan(table, {.columns = ColumnsToSketch(table, *ChooseSnapshot(table, at).schema, columns), .at = at});
  if (scan.snapshot() == nullptr) return;
  const auto read = [&](const BatchConsumer& consume) { scan.Read(consume); };
  Commit(table, StoreSketches(*scan.snapshot(), SketchRows(scan.schema(), read)));
}

}  // namespace calve
