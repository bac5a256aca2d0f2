#include "spec/codec/update_json.h"

#include <functional>

#include "base/text.h"
#include "spec/codec/json.h"

namespace calve {
namespace {

// Each writes the members of one object.
struct UpdateMembersWriter {
  JsonWriter& Action(std::string_view name) const { return out->Member("action", name); }

  void operator()(const update::AssignUuid& change) const { Action("assign-uuid").Member("uuid", change.uuid); }
  void operator()(const update::UpgradeFormatVersion& change) const {
    Action("upgrade-format-version").Member("format-version", change.format_version);
  }
  void operator()(const update::AddSchema& change) const {
    WriteSchemaJson(Action("add-schema").Key("schema"), change.schema);
  }
  void operator()(const update::SetCurrentSchema& change) const {
    Action("set-current-schema").Member("schema-id", change.schema_id);
  }
  void operator()(const update::AddSpec& change) const { WriteSpecJson(Action("add-spec").Key("spec"), change.spec); }
  void operator()(const update::SetDefaultSpec& change) const {
    Action("set-default-spec").Member("spec-id", change.spec_id);
  }
  void operator()(const update::AddSortOrder& change) const {
    WriteSortOrderJson(Action("add-sort-order").Key("sort-order"), change.order);
  }
  void operator()(const update::SetDefaultSortOrder& change) const {
    Action("set-default-sort-order").Member("sort-order-id", change.order_id);
  }
  void operator()(const update::AddSnapshot& change) const {
    const int format_version = change.snapshot->sequence_number == 0 ? 1 : 2;
    WriteSnapshotJson(Action("add-snapshot").Key("snapshot"), *change.snapshot, format_version);
  }
  void operator()(const update::SetSnapshotRef& change) const {
    const SnapshotRef& ref = change.ref;
    Action("set-snapshot-ref").Member("ref-name", change.name).Member("snapshot-id", ref.snapshot_id);
    out->Member("type", ref.is_tag ? "tag" : "branch").MemberIfAny("min-snapshots-to-keep", ref.min_snapshots_to_keep);
    out->MemberIfAny("max-snapshot-age-ms", ref.max_snapshot_age_ms).MemberIfAny("max-ref-age-ms", ref.max_ref_age_ms);
  }
  void operator()(const update::RemoveSnapshots& change) const {
    Action("remove-snapshots").ArrayMember("snapshot-ids", change.ids, std::mem_fn(&JsonWriter::Long));
  }
  void operator()(const update::RemoveSnapshotRef& change) const {
    Action("remove-snapshot-ref").Member("ref-name", change.name);
  }
  void operator()(const update::SetLocation& change) const {
    Action("set-location").Member("location", change.location);
  }
  void operator()(const update::SetProperties& change) const {
    WritePropertiesMember(Action("set-properties"), "updates", change.properties);
  }
  void operator()(const update::RemoveProperties& change) const {
    Action("remove-properties").ArrayMember("removals", change.keys, std::mem_fn(&JsonWriter::String));
  }
  void operator()(const update::SetStatistics& change) const {
    Action("set-statistics").Member("snapshot-id", change.file.snapshot_id);  // Older servers need the id here too.
    WriteStatisticsJson(out->Key("statistics"), change.file);
  }
  void operator()(const update::RemoveStatistics& change) const {
    Action("remove-statistics").Member("snapshot-id", change.snapshot_id);
  }
  void operator()(const update::AddEncryptionKey& change) const {
    WriteEncryptedKeyJson(Action("add-encryption-key").Key("encryption-key"), change.key);
  }
  void operator()(const update::RemoveEncryptionKey& change) const {
    Action("remove-encryption-key").Member("key-id", change.key_id);
  }

  JsonWriter* out;
};

struct RequirementMembersWriter {
  JsonWriter& Kind(std::string_view name) const { return out->Member("type", name); }

  void operator()(const require::Absent& /*absent*/) const { Kind("assert-create"); }
  void operator()(const require::Uuid& wanted) const { Kind("assert-table-uuid").Member("uuid", wanted.uuid); }
  void operator()(const require::RefAt& wanted) const {
    Kind("assert-ref-snapshot-id").Member("ref", wanted.name).Key("snapshot-id");
    out->Raw(wanted.snapshot_id ? std::to_string(*wanted.snapshot_id) : "null");
  }
  void operator()(const require::LastFieldId& wanted) const {
    Kind("assert-last-assigned-field-id").Member("last-assigned-field-id", wanted.id);
  }
  void operator()(const require::CurrentSchemaId& wanted) const {
    Kind("assert-current-schema-id").Member("current-schema-id", wanted.id);
  }
  void operator()(const require::LastPartitionId& wanted) const {
    Kind("assert-last-assigned-partition-id").Member("last-assigned-partition-id", wanted.id);
  }
  void operator()(const require::DefaultSpecId& wanted) const {
    Kind("assert-default-spec-id").Member("default-spec-id", wanted.id);
  }
  void operator()(const require::DefaultSortOrderId& wanted) const {
    Kind("assert-default-sort-order-id").Member("default-sort-order-id", wanted.id);
  }

  JsonWriter* out;
};

std::string OwnedString(const JsonView& json) { return std::string(json.String()); }

// The key of a member that must be there, for the readers that take an absent one for empty.
std::string_view PresentKey(const JsonView& json, std::string_view key) {
  json.Get(key);
  return key;
}

}  // namespace

Update ReadUpdateJson(const JsonView& json) {
  const std::string_view action = json.Get("action").String();
  if (action == "assign-uuid") return update::AssignUuid{OwnedString(json.Get("uuid"))};
  if (action == "upgrade-format-version") return update::UpgradeFormatVersion{json.Get("format-version").Int()};
  if (action == "add-schema") return update::AddSchema{ReadSchemaJson(json.Get("schema"))};
  if (action == "set-current-schema") return update::SetCurrentSchema{json.Get("schema-id").Int()};
  if (action == "add-spec") return update::AddSpec{ReadSpecJson(json.Get("spec"))};
  if (action == "set-default-spec") return update::SetDefaultSpec{json.Get("spec-id").Int()};
  if (action == "add-sort-order") return update::AddSortOrder{ReadSortOrderJson(json.Get("sort-order"))};
  if (action == "set-default-sort-order") return update::SetDefaultSortOrder{json.Get("sort-order-id").Int()};
  if (action == "add-snapshot") {
    return update::AddSnapshot{std::make_shared<Snapshot>(ReadSnapshotJson(json.Get("snapshot")))};
  }
  if (action == "set-snapshot-ref") {
    return update::SetSnapshotRef{.name = OwnedString(json.Get("ref-name")), .ref = ReadRefJson(json)};
  }
  if (action == "remove-snapshots") {
    return update::RemoveSnapshots{ReadArrayMember(json, PresentKey(json, "snapshot-ids"), std::mem_fn(&JsonView::Id))};
  }
  if (action == "remove-snapshot-ref") return update::RemoveSnapshotRef{OwnedString(json.Get("ref-name"))};
  if (action == "set-location") return update::SetLocation{OwnedString(json.Get("location"))};
  if (action == "set-properties") return update::SetProperties{ReadPropertiesMember(json, PresentKey(json, "updates"))};
  if (action == "remove-properties") {
    return update::RemoveProperties{ReadArrayMember(json, PresentKey(json, "removals"), OwnedString)};
  }
  if (action == "set-statistics") return update::SetStatistics{ReadStatisticsJson(json.Get("statistics"))};
  if (action == "remove-statistics") return update::RemoveStatistics{json.Get("snapshot-id").Id()};
  if (action == "add-encryption-key") return update::AddEncryptionKey{ReadEncryptedKeyJson(json.Get("encryption-key"))};
  if (action == "remove-encryption-key") return update::RemoveEncryptionKey{OwnedString(json.Get("key-id"))};
  json.Get("action").Reject(Format("Calve does not know the update {}", Quote(action)));
}

void WriteUpdateJson(JsonWriter& out, const Update& update) {
  std::visit(UpdateMembersWriter{&out.BeginObject()}, update);
  out.EndObject();
}

Requirement ReadRequirementJson(const JsonView& json) {
  const std::string_view type = json.Get("type").String();
  if (type == "assert-create") return require::Absent{};
  if (type == "assert-table-uuid") return require::Uuid{OwnedString(json.Get("uuid"))};
  if (type == "assert-ref-snapshot-id") {
    return require::RefAt{.name = OwnedString(json.Get("ref")),
                          .snapshot_id = json.Find("snapshot-id").transform(&JsonView::Id)};
  }
  if (type == "assert-last-assigned-field-id") return require::LastFieldId{json.Get("last-assigned-field-id").Int()};
  if (type == "assert-current-schema-id") return require::CurrentSchemaId{json.Get("current-schema-id").Int()};
  if (type == "assert-last-assigned-partition-id") {
    return require::LastPartitionId{json.Get("last-assigned-partition-id").Int()};
  }
  if (type == "assert-default-spec-id") return require::DefaultSpecId{json.Get("default-spec-id").Int()};
  if (type == "assert-default-sort-order-id")
    return require::DefaultSortOrderId{json.Get("default-sort-order-id").Int()};
  json.Get("type").Reject(Format("Calve does not know the requirement {}", Quote(type)));
}

void WriteRequirementJson(JsonWriter& out, const Requirement& requirement) {
  std::visit(RequirementMembersWriter{&out.BeginObject()}, requirement);
  out.EndObject();
}

}  // namespace calve
