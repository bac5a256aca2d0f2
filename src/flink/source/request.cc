#include "flink/source/request.h"

#include <algorithm>

#include "base/error.h"
#include "spec/codec/json.h"
#include "table/changelog/retyped_columns.h"
#include "table/scan/time_travel.h"

namespace calve::jni {
namespace {

FieldId FieldAtPath(const Schema& schema, const JsonView& path) {
  const std::vector<Field>* fields = &schema.fields;
  FieldId id = 0;
  for (const JsonView& name : path.Items()) {
    const auto found = std::ranges::find(*fields, name.String(), &Field::name);
    if (found == fields->end()) Fail(ErrorKind::kUsage, "there is no column {}", Quote(name.String()));
    id = found->id;
    fields = &found->type.fields;
  }
  return id;
}

}  // namespace

SourceRequest ParseSourceRequest(std::string_view text) {
  const JsonDocument document(text);
  const JsonView json = document.root();
  SourceRequest request{.table_uuid = json.StringOrEmpty("table"),
                        .metadata_table = json.StringOrEmpty("metadata-table"),
                        .branch = json.StringOrEmpty("branch"),
                        .schema = ReadSchemaJson(json.Get("schema")),
                        .is_changelog = json.Get("changelog").Bool(),
                        .is_ordered = json.Get("ordered").Bool(),
                        .is_bounded = json.Get("bounded").Bool(),
                        .split_bytes = json.Get("split-bytes").Long()};
  for (const JsonView& path : json.Get("columns").Items()) request.columns.push_back(FieldAtPath(request.schema, path));
  for (const JsonView& filter : json.ItemsOrEmpty("filters")) {
    try {
      request.filter = And(request.filter, ParsePredicate(filter.String(), request.schema));
    } catch (const Error& error) {  // Such as a date past the year 9999. Flink tests every row anyway.
      if (error.kind() != ErrorKind::kUsage) throw;
    }
  }
  if (json.ItemsOrEmpty("filters").empty()) request.limit = json.FindLong("limit").value_or(INT64_MAX);
  return request;
}

std::string SerializeSourcePosition(const SourcePosition& position) {
  JsonWriter out;
  out.BeginObject().Member("table", position.table_uuid).MemberIfAny("metadata", position.metadata_location);
  out.MemberIfAny("at", position.at).MemberIfAny("end", position.end).Key("scans-first").Bool(position.scans_first);
  return out.Key("bounded").Bool(position.is_bounded).Key("ordered").Bool(position.is_ordered).EndObject().Finish();
}

SourcePosition ParseSourcePosition(std::string_view text) {
  const JsonDocument document(text);
  const JsonView json = document.root();
  return {.table_uuid = json.StringOrEmpty("table"),
          .metadata_location = json.StringOrEmpty("metadata"),
          .at = json.FindLong("at"),
          .scans_first = json.Get("scans-first").Bool(),
          .is_bounded = json.Get("bounded").Bool(),
          .end = json.FindLong("end"),
          .is_ordered = json.Get("ordered").Bool()};
}

void RequireSameTable(const Table& table, std::string_view uuid) {
  if (table.metadata().uuid == uuid) return;
  Fail(ErrorKind::kNotFound, "{} is not the table that the job began to read: it has been replaced", table.Label());
}

void RequireEndlessRequest(const Table& table, const SourceRequest& request) {
  if (!request.is_bounded) return;
  Fail(ErrorKind::kUsage,
       "the state of this read of {} was saved without an end. Restore it with 'streaming'='true' and no end",
       table.Label());
}

void RequireRequestedColumns(const Table& table, const SourceRequest& request, const Schema& schema) {
  if (schema.id == request.schema.id) return;
  const std::optional<std::string> retyped = FindRetypedColumn(table.metadata(), schema, request.schema);
  ForEachField(request.projection().fields, [&](const Field& field) {
    if (schema.FindField(field.id) != nullptr) return;
    const std::string name = request.schema.NameOf(field.id);
    if (schema.id > request.schema.id) {
      Fail(ErrorKind::kInvalid, "column {} of {} has been dropped or retyped. Submit the job again", Quote(name),
           table.Label());
    }
    if (retyped && schema.FindField(name) != nullptr) {
      Fail(ErrorKind::kInvalid, "column {} of {} had another type then. Read it by FOR SYSTEM_TIME AS OF", Quote(name),
           table.Label());
    }
  });
}

void RequireRequestedColumns(const Table& table, const SourceRequest& request, const Snapshot& snapshot) {
  RequireRequestedColumns(table, request, *ChooseSnapshot(table, {.snapshot_id = snapshot.id}).schema);
}

}  // namespace calve::jni
