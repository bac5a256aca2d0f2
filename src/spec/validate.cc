#include "spec/validate.h"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "base/error.h"
#include "base/limits.h"

namespace calve {
namespace {

constexpr FieldId kHighestUserFieldId = 2'147'483'447;

void ValidateFieldsAt(const std::vector<Field>& fields, int32_t depth, std::set<FieldId>& ids) {
  for (const Field& field : fields) {
    if (depth > ProcessLimits().nesting) {
      Fail(ErrorKind::kInvalid, "column {} is nested more than {} levels deep. Raise the limit with --max-nesting",
           Quote(field.name), ProcessLimits().nesting);
    }
    if (!ids.insert(field.id).second) Fail(ErrorKind::kInvalid, "two columns have the field id {}", field.id);
    const Type& type = field.type;
    const bool bad_decimal =
        type.id == TypeId::kDecimal &&
        (type.precision < 1 || type.scale < 0 || std::max(type.precision, type.scale) > kMaxDecimalPrecision);
    if (bad_decimal || (type.id == TypeId::kFixed && type.length < 1)) {
      Fail(ErrorKind::kInvalid, "column {} has the impossible type {}", Quote(field.name), ToString(type));
    }
    ValidateFieldsAt(type.fields, depth + 1, ids);
  }
}

void ValidateNewFields(const std::vector<Field>& fields, int format_version) {
  std::set<std::string_view> names;
  for (const Field& field : fields) {
    const auto reject = [&field](std::string_view cause) {
      Fail(ErrorKind::kInvalid, "column {} {}", Quote(field.name), cause);
    };
    ValidateNewFields(field.type.fields, format_version);
    if (!names.insert(field.name).second) reject("appears twice");
    if (field.id < 0 || field.id > kHighestUserFieldId) reject(Format("has the reserved field id {}", field.id));
    if (const int needed = MinFormatVersion(field.type); needed > format_version) {
      reject(Format("has type {}, which needs format version {}; the table has version {}", ToString(field.type),
                    needed, format_version));
    }
    if (!IsNull(field.initial_default) && format_version < 3) reject("has a default, which needs format version 3");
    if (field.type.id == TypeId::kUnknown && field.required) reject("has type unknown, so it cannot be required");
    const bool defaults_only_to_null = field.type.id == TypeId::kUnknown || field.type.id == TypeId::kVariant ||
                                       field.type.id == TypeId::kGeometry || field.type.id == TypeId::kGeography;
    if (defaults_only_to_null && !(IsNull(field.initial_default) && IsNull(field.write_default))) {
      reject(Format("has type {}, which cannot have a default", ToString(field.type)));
    }
  }
}

// The path to a column that has at most one value in a row.
std::vector<const Field*> PathToSingleValue(const Schema& schema, FieldId id, std::string_view user) {
  std::vector<const Field*> path = schema.PathTo(id);
  if (path.empty()) Fail(ErrorKind::kInvalid, "{} needs the column with field id {}, which the schema lacks", user, id);
  if (std::any_of(path.begin(), path.end() - 1,
                  [](const Field* parent) { return parent->type.id != TypeId::kStruct; })) {
    Fail(ErrorKind::kInvalid, "{} cannot use column {}: it is inside a list or map", user, Quote(schema.NameOf(id)));
  }
  return path;
}

void ValidateIdentifier(const Schema& schema, FieldId id) {
  const std::vector<const Field*> path = PathToSingleValue(schema, id, "the key");
  const Type& type = path.back()->type;
  if (!CanTransform({}, type) || type.id == TypeId::kFloat || type.id == TypeId::kDouble) {
    Fail(ErrorKind::kInvalid, "the key cannot use column {} of type {}", Quote(schema.NameOf(id)), ToString(type));
  }
  if (!std::ranges::all_of(path, &Field::required)) {
    Fail(ErrorKind::kInvalid, "the key cannot use column {}: it may be null", Quote(schema.NameOf(id)));
  }
}

void ValidateSource(const Schema& schema, FieldId id, const Transform& transform, std::string_view user) {
  if (transform.kind == TransformKind::kVoid) return;
  const Type& type = PathToSingleValue(schema, id, user).back()->type;
  if (transform.kind != TransformKind::kUnknown && !CanTransform(transform, type)) {
    Fail(ErrorKind::kInvalid, "{} cannot apply {} to column {} of type {}", user, ToString(transform),
         Quote(schema.NameOf(id)), ToString(type));
  }
}

}  // namespace

void ValidateFields(const std::vector<Field>& fields) {
  std::set<FieldId> ids;
  ValidateFieldsAt(fields, 0, ids);
}

void ValidateSchema(const Schema& schema, int format_version) {
  ValidateFields(schema.fields);
  ValidateNewFields(schema.fields, format_version);
  for (const FieldId id : schema.identifier_field_ids) ValidateIdentifier(schema, id);
}

void ValidateSpec(const PartitionSpec& spec, const Schema& schema) {
  std::set<std::string_view> names;
  std::set<FieldId> ids;
  for (const PartitionField& field : spec.fields) {
    const std::string user = Format("partition field {}", Quote(field.name));
    if (field.name.empty() || !names.insert(field.name).second || !ids.insert(field.field_id).second) {
      Fail(ErrorKind::kInvalid, "{} needs a name and an id of its own", user);
    }
    ValidateSource(schema, field.source_id, field.transform, user);

    // Other engines refuse to load a table in which an identity field bears the name of some other column.
    const auto namesake = std::ranges::find(schema.fields, field.name, &Field::name);
    if (field.transform.kind == TransformKind::kIdentity && namesake != schema.fields.end() &&
        namesake->id != field.source_id) {
      Fail(ErrorKind::kInvalid, "{} has the name of a column that is not its source", user);
    }
  }
}

void ValidateSortOrder(const SortOrder& order, const Schema& schema) {
  for (const SortField& field : order.fields)
    ValidateSource(schema, field.source_id, field.transform, "the sort order");
}

void ValidateReferences(const TableMetadata& table) {
  table.SchemaById(table.current_schema_id);
  table.SpecById(table.default_spec_id);
  table.SortOrderById(table.default_sort_order_id);
  for (const auto& [name, ref] : table.refs) {
    if (table.FindSnapshot(ref.snapshot_id) == nullptr) {
      Fail(ErrorKind::kInvalid, "ref {} names snapshot {}, which the table lacks", Quote(name), ref.snapshot_id);
    }
  }
}

void ValidateHistory(const TableMetadata& table) {
  struct Visit {
    std::optional<SnapshotId> parent_id;
    const Snapshot* reached_from = nullptr;
  };
  std::unordered_map<SnapshotId, Visit> visits(table.snapshots.size());
  for (const auto& snapshot : table.snapshots) {
    if (!visits.emplace(snapshot->id, Visit{.parent_id = snapshot->parent_id}).second) {
      Fail(ErrorKind::kInvalid, "two snapshots have the id {}", snapshot->id);
    }
    if (snapshot->sequence_number < 0 || snapshot->sequence_number > table.last_sequence_number) {
      Fail(ErrorKind::kInvalid, "snapshot {} has sequence number {}, but last-sequence-number is {}", snapshot->id,
           snapshot->sequence_number, table.last_sequence_number);
    }
  }
  for (const auto& snapshot : table.snapshots) {
    for (auto at = visits.find(snapshot->id); at != visits.end();) {
      auto& [parent_id, reached_from] = at->second;
      if (reached_from == snapshot.get()) Fail(ErrorKind::kInvalid, "snapshot {} is its own ancestor", at->first);
      if (reached_from != nullptr || !parent_id) break;
      reached_from = snapshot.get();
      at = visits.find(*parent_id);
    }
  }
}

void ValidateFormatVersion(int64_t format_version) {
  if (format_version < 1 || format_version > kNewestFormatVersion) {
    Fail(ErrorKind::kInvalid, "format version {} is not supported: Calve reads and writes versions 1 to {}",
         format_version, kNewestFormatVersion);
  }
}

}  // namespace calve
