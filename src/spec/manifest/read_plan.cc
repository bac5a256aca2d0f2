#include "spec/manifest/read_plan.h"

#include <algorithm>

#include "base/error.h"
#include "spec/manifest/layout.h"
#include "spec/value_codec.h"

namespace calve {
namespace {

bool StoredKindFits(avro::Kind stored, TypeId wanted) {
  using enum avro::Kind;
  switch (wanted) {
    case TypeId::kBoolean:
      return stored == kBoolean;
    case TypeId::kFloat:
    case TypeId::kDouble:
      return stored == kFloat || stored == kDouble;
    case TypeId::kDecimal:
      return stored == kFixed || stored == kBytes;
    case TypeId::kString:
    case TypeId::kBinary:
    case TypeId::kUuid:
    case TypeId::kFixed:
      return stored == kString || stored == kBytes || stored == kFixed;
    case TypeId::kUnknown:
    case TypeId::kVariant:
    case TypeId::kGeometry:
    case TypeId::kGeography:
      return stored <= kFixed;
    case TypeId::kStruct:
      return stored == kRecord;
    case TypeId::kList:
    case TypeId::kMap:
      return stored == kArray;
    default:
      return stored == kInt || stored == kLong;
  }
}

[[noreturn]] void RefuseStoredType(const avro::Node& stored, const Field& wanted) {
  Fail(ErrorKind::kInvalid, "field {} is stored as an Avro {} that cannot be read as {}", Quote(wanted.name),
       avro::KindName(stored.kind), ToString(wanted.type));
}

std::vector<ReadStep> PlanStructFields(const avro::Node& record, const std::vector<Field>& wanted, bool is_partition);

ReadStep PlanField(const avro::Node& stored, const Field& wanted, bool in_partition = false) {
  ReadStep step{.id = wanted.id, .type = &stored, .field = &wanted};
  if (stored.branches.size() == 2) {
    step.null_branch = stored.branches[0]->kind == avro::Kind::kNull ? 0 : 1;
    if (stored.branches[step.null_branch]->kind != avro::Kind::kNull) RefuseStoredType(stored, wanted);
    step.type = stored.branches[1 - step.null_branch];
  }
  const avro::Node& type = *step.type;
  if (type.kind == avro::Kind::kNull && !wanted.required) return {.type = &stored};

  // Only partition values are read by their stored type; other strings are taken to carry a length.
  if (!StoredKindFits(type.kind, wanted.type.id) || (type.kind == avro::Kind::kFixed && !in_partition)) {
    RefuseStoredType(type, wanted);
  }
  const std::vector<Field>& inner = wanted.type.fields;
  if (wanted.type.id == TypeId::kStruct) {
    step.children = PlanStructFields(type, inner, wanted.id == manifest_layout::kPartition);
  } else if (wanted.type.id == TypeId::kList) {
    step.children = {PlanField(*type.items, inner[0])};
  } else if (wanted.type.id == TypeId::kMap) {
    const std::vector<avro::RecordField>& pair = type.items->fields;
    if (pair.size() != 2 || pair[0].name != "key") RefuseStoredType(type, wanted);
    step.children = {PlanField(*pair[0].type, inner[0]), PlanField(*pair[1].type, inner[1])};
  }
  return step;
}

std::vector<ReadStep> PlanStructFields(const avro::Node& record, const std::vector<Field>& wanted, bool is_partition) {
  std::vector<ReadStep> steps;
  std::vector<bool> found(wanted.size());
  for (const avro::RecordField& stored : record.fields) {
    const std::optional<FieldId> id = stored.attributes.FindInt("field-id");
    size_t index = std::ranges::find(wanted, id, &Field::id) - wanted.begin();
    if (!id && is_partition) index = steps.size();  // The earliest writers gave partition fields no ids.
    if (index >= wanted.size()) {
      steps.push_back({.type = stored.type});
      continue;
    }
    if (found[index]) Fail(ErrorKind::kInvalid, "field {} appears twice", Quote(wanted[index].name));
    found[index] = true;
    steps.push_back(PlanField(*stored.type, wanted[index], is_partition));
  }
  for (size_t i = 0; i < wanted.size(); ++i) {
    // A missing partition value would read as null, and scans would wrongly pass over the file.
    if (!found[i] && (wanted[i].required || (is_partition && wanted[i].type.id != TypeId::kUnknown))) {
      Fail(ErrorKind::kInvalid, "field {} (id {}) is missing", Quote(wanted[i].name), wanted[i].id);
    }
  }
  return steps;
}

Value WidenStoredBytes(std::string_view bytes, const Type& type) {
  if (type.id == TypeId::kDecimal) return DecimalFromBytes(bytes);
  if (type.id != TypeId::kUuid || bytes.size() == 16) return std::string(bytes);
  std::optional<Value> uuid = FromText(type, bytes);
  if (!uuid) Fail(ErrorKind::kInvalid, "{} is not a UUID", Quote(bytes));
  return std::move(*uuid);
}

}  // namespace

void ReadStep::RefuseNull() const { Fail(ErrorKind::kInvalid, "the required field {} is null", Quote(field->name)); }

const ReadStep* ReadStep::Find(FieldId child_id) const {
  const auto found = std::ranges::find(children, child_id, &ReadStep::id);
  return found == children.end() ? nullptr : &*found;
}

ReadStep PlanRecord(const avro::Node& record, const std::vector<Field>& wanted) {
  return {.type = &record, .children = PlanStructFields(record, wanted, false)};
}

int64_t ReadNonNegative(avro::Decoder& in, const ReadStep& step, int64_t most) {
  const int64_t number = in.Long();
  if (number < 0 || number > most) Fail(ErrorKind::kInvalid, "{} cannot be {}", step.field->name, number);
  return number;
}

Value ReadPlannedValue(avro::Decoder& in, const ReadStep& step) {
  const Type& type = step.field->type;
  switch (step.type->kind) {
    case avro::Kind::kBoolean:
      return in.Boolean();
    case avro::Kind::kInt:
      if (type.id >= TypeId::kTimestamp && type.id <= TypeId::kTimestampTzNs) return DateToTimestamp(in.Int(), type.id);
      return int64_t{in.Int()};
    case avro::Kind::kLong:
      return type.id == TypeId::kInt || type.id == TypeId::kDate ? in.Int() : in.Long();
    case avro::Kind::kFloat:
      return double{in.Float()};
    case avro::Kind::kDouble:
      return in.Double();
    case avro::Kind::kFixed:
      return WidenStoredBytes(in.Fixed(step.type->size), type);
    default:
      return WidenStoredBytes(in.Bytes(), type);
  }
}

}  // namespace calve
