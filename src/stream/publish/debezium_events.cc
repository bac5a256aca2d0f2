#include "stream/publish/debezium_events.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "base/version.h"
#include "data/arrow_columns.h"
#include "data/arrow_status.h"
#include "stream/publish/connect_json.h"

namespace calve {
namespace {

Field EnvelopeField(std::string name, TypeId type) {
  return {.name = std::move(name), .type = Primitive(type), .required = true};
}

// Names of schemas must suit Avro.
std::string EnvelopeNamespace(const TableName& table) {
  std::string name = "calve";
  for (const std::string& level : table.space) name += '.' + SanitizeName(level);
  return table.name.empty() ? name : name + '.' + SanitizeName(table.name);
}

std::string StartOfValue(const Type& row, const std::string& space) {
  const Type source =
      StructType({EnvelopeField("version", TypeId::kString), EnvelopeField("connector", TypeId::kString),
                  EnvelopeField("ts_ms", TypeId::kLong), EnvelopeField("db", TypeId::kString),
                  EnvelopeField("table", TypeId::kString), EnvelopeField("snapshot_id", TypeId::kLong),
                  EnvelopeField("sequence_number", TypeId::kLong)});
  JsonWriter json;
  json.BeginObject().Member("type", "struct").Key("fields").BeginArray();
  for (const char* image : {"before", "after"}) WriteConnectSchema(json, {.type = row}, image, space + ".Value");
  WriteConnectSchema(json, {.type = source, .required = true}, "source", "calve.Source");
  WriteConnectSchema(json, EnvelopeField("", TypeId::kString), "op", "");
  WriteConnectSchema(json, EnvelopeField("", TypeId::kLong), "ts_ms", "");
  json.EndArray().Key("optional").Bool(false).Member("name", space + ".Envelope").EndObject();
  return R"({"schema":)" + json.Finish() + R"(,"payload":{"before":)";
}

// Up to the letter of the operation.
std::string EndOfValue(const TableName& table, const ChangeBatch& batch) {
  JsonWriter json;
  json.BeginObject().Member("version", Version()).Member("connector", "calve").Member("ts_ms", batch.timestamp_ms);
  json.Member("db", Join(table.space, ".")).Member("table", table.name).Member("snapshot_id", batch.snapshot_id());
  json.Member("sequence_number", batch.sequence_number).EndObject();
  return Format(R"(,"source":{},"ts_ms":{},"op":")", json.Finish(), batch.timestamp_ms);
}

// A key's bytes choose its partition, so its fields keep the order of their ids, wherever the columns move.
class EventKeys {
 public:
  EventKeys(const ChangeBatch& batch, const std::string& space) : type_(StructType({})) {
    std::vector<FieldId> ids = batch.start.step->key;
    if (ids.empty()) return;
    std::ranges::sort(ids);
    arrow::ArrayVector columns;
    arrow::FieldVector fields;
    for (const FieldId id : ids) {
      const std::optional<ColumnPath> path = FindColumnPath(*batch.schema, id);
      if (!path) Fail(ErrorKind::kInvalid, "column {} cannot be part of a key: it is missing, or in a list or map", id);
      Field& field = type_.fields.emplace_back(*batch.schema->FindField(id));
      field.name = batch.schema->NameOf(id);
      columns.push_back(ColumnAt(*batch.changes.rows, *path));
      fields.push_back(ToArrowField(field));
    }
    cells_.emplace(type_, Unwrap(arrow::StructArray::Make(columns, fields)));
    JsonWriter json;
    WriteConnectSchema(json, {.type = type_, .required = true}, "", space + ".Key");
    start_ = R"({"schema":)" + json.Finish() + R"(,"payload":)";
  }

  void Spell(int64_t row, std::string& out) const {
    if (!cells_) return;
    out = start_;
    cells_->Append(row, out);
    out += '}';
  }

 private:
  Type type_;
  std::optional<ConnectColumn> cells_;
  std::string start_;
};

}  // namespace

void ForEachDebeziumEvent(const Table& table, const ChangeBatch& batch,
                          const std::function<void(const DebeziumEvent&)>& visit) {
  if (batch.size() == 0) return;
  const Type row_type = StructType(batch.schema->fields);
  const ConnectColumn rows(row_type, Unwrap(batch.changes.rows->ToStructArray()));
  const std::string space = EnvelopeNamespace(table.name());
  const EventKeys keys(batch, space);
  const std::string start = StartOfValue(row_type, space);
  const std::string end = EndOfValue(table.name(), batch);
  for (DebeziumEvent event; event.end < batch.size(); visit(event)) {
    const ChangeType type = batch.changes.types[event.end];
    const auto append_image = [&](bool is_there) {
      if (is_there) {
        rows.Append(event.end++, event.value);
      } else {
        event.value += "null";
      }
    };
    keys.Spell(event.end, event.key);
    event.is_delete = type == ChangeType::kDelete;
    event.value = start;
    append_image(type != ChangeType::kInsert);
    event.value += R"(,"after":)";
    append_image(type != ChangeType::kDelete);
    event.value.append(end).append(1, type == ChangeType::kInsert ? 'c' : event.is_delete ? 'd' : 'u').append("\"}}");
  }
}

}  // namespace calve
