#include "table/changelog/change_cursor.h"

#include "base/error.h"
#include "base/json_reader.h"
#include "base/json_writer.h"

namespace calve {
namespace {

// It also stands for the order of changes within a step: an order that differs needs a new version.
constexpr int32_t kCursorVersion = 1;

}  // namespace

std::string SerializeCursor(const ChangeCursor& cursor) {
  JsonWriter json;
  json.BeginObject().Member("version", kCursorVersion).Member("table-uuid", cursor.table_uuid);
  json.Member("steps", cursor.steps).MemberIfAny("from", cursor.from);
  if (const auto& step = cursor.step) {
    json.Member("to", step->to).Member("schema-id", step->schema_id).Member("taken", step->taken);
    json.ArrayMember("key", step->key, [](JsonWriter& out, FieldId id) { out.Long(id); });
  }
  return json.EndObject().Finish();
}

ChangeCursor ParseCursor(std::string_view text) try {
  const JsonDocument document(text);
  const JsonView json = document.root();
  if (const int32_t version = json.Get("version").Int(); version != kCursorVersion) {
    Fail(ErrorKind::kInvalid, "it has format version {}, and this Calve reads {}; upgrade to go on", version,
         kCursorVersion);
  }
  ChangeCursor cursor{
      .table_uuid = json.StringOrEmpty("table-uuid"), .steps = json.Get("steps").Long(), .from = json.FindLong("from")};
  if (const std::optional<SnapshotId> to = json.FindLong("to")) {
    cursor.step = {.to = *to, .schema_id = json.Get("schema-id").Int(), .taken = json.Get("taken").Long()};
    if (cursor.step->taken < 0) json.Get("taken").Reject("expected a count");
    for (const JsonView& id : json.ItemsOrEmpty("key")) cursor.step->key.push_back(id.Int());
  }
  return cursor;
} catch (const Error& error) {
  throw error.At("cannot read a position in a table's changes");
}

std::string DescribeCursor(const ChangeCursor& cursor) {
  if (cursor.step) return Format("after {} of snapshot {}", Plural(cursor.step->taken, "change"), cursor.step->to);
  return cursor.from ? Format("after snapshot {}", *cursor.from) : "at the beginning";
}

}  // namespace calve
