#include "base/text.h"
#include "spec/codec/json.h"

namespace calve {
namespace {

// Partition fields and sort fields name their transform and its sources alike.
template <typename TransformedField>
TransformedField ReadTransformedJson(const JsonView& json) {
  const std::string_view transform = json.Get("transform").String();
  const std::vector<FieldId> source_ids = ReadIdsMember(json, "source-ids");
  TransformedField field{.source_id = source_ids.empty() ? json.Get("source-id").Int() : source_ids.front(),
                         .transform = ParseTransform(transform)};
  if (source_ids.size() > 1) {
    field.transform = {.kind = TransformKind::kUnknown, .unknown_name = std::string(transform)};
    field.source_ids = source_ids;
  }
  return field;
}

template <typename TransformedField>
void WriteTransformedJson(JsonWriter& out, const TransformedField& field) {
  out.Member("transform", ToString(field.transform));
  if (field.source_ids.empty()) {
    out.Member("source-id", field.source_id);
  } else {
    WriteIdsMember(out, "source-ids", field.source_ids);
  }
}

bool IsFirstOfTwoWords(const JsonView& json, std::string_view first, std::string_view second) {
  const std::string word = ToLower(json.String());
  if (word != first && word != second) json.Reject(Format("expected {} or {}", first, second));
  return word == first;
}

SortField ReadSortFieldJson(const JsonView& json) {
  auto field = ReadTransformedJson<SortField>(json);
  field.ascending = IsFirstOfTwoWords(json.Get("direction"), "asc", "desc");
  field.nulls_first = IsFirstOfTwoWords(json.Get("null-order"), "nulls-first", "nulls-last");
  return field;
}

void WriteSortFieldJson(JsonWriter& out, const SortField& field) {
  WriteTransformedJson(out.BeginObject(), field);
  out.Member("direction", field.ascending ? "asc" : "desc");
  out.Member("null-order", field.nulls_first ? "nulls-first" : "nulls-last").EndObject();
}

}  // namespace

std::vector<PartitionField> ReadPartitionFieldsJson(const JsonView& json) {
  std::vector<PartitionField> fields;
  size_t with_ids = 0;
  for (const JsonView& item : json.Items()) {
    const std::optional<FieldId> id = item.FindInt("field-id");
    if (id) ++with_ids;
    auto field = ReadTransformedJson<PartitionField>(item);
    field.field_id = id.value_or(kFirstPartitionFieldId + static_cast<FieldId>(fields.size()));
    field.name = item.Get("name").String();
    fields.push_back(std::move(field));
  }
  if (with_ids != 0 && with_ids != fields.size()) json.Reject("only some of the partition fields have a field-id");
  return fields;
}

void WritePartitionFieldsJson(JsonWriter& out, const std::vector<PartitionField>& fields) {
  out.BeginArray();
  for (const PartitionField& field : fields) {
    WriteTransformedJson(out.BeginObject().Member("name", field.name), field);
    out.Member("field-id", field.field_id).EndObject();
  }
  out.EndArray();
}

PartitionSpec ReadSpecJson(const JsonView& json) {
  return {.id = json.Get("spec-id").Int(), .fields = ReadPartitionFieldsJson(json.Get("fields"))};
}

void WriteSpecJson(JsonWriter& out, const PartitionSpec& spec) {
  WritePartitionFieldsJson(out.BeginObject().Member("spec-id", spec.id).Key("fields"), spec.fields);
  out.EndObject();
}

SortOrder ReadSortOrderJson(const JsonView& json) {
  return {.id = json.Get("order-id").Int(), .fields = ReadArrayMember(json, "fields", ReadSortFieldJson)};
}

void WriteSortOrderJson(JsonWriter& out, const SortOrder& order) {
  out.BeginObject().Member("order-id", order.id).ArrayMember("fields", order.fields, WriteSortFieldJson).EndObject();
}

}  // namespace calve
