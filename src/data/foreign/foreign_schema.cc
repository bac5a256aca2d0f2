#include "data/foreign/foreign_schema.h"

#include <arrow/extension_type.h>
#include <arrow/type_traits.h>

namespace calve {
namespace {

StoredField AsStored(const arrow::Field& field, TimeUnits units, int depth);

arrow::FieldVector AllAsStored(const arrow::FieldVector& fields, TimeUnits units, int depth) {
  arrow::FieldVector stored;
  stored.reserve(fields.size());
  for (const auto& field : fields) stored.push_back(AsStored(*field, units, depth));
  return stored;
}

// Arrow has several layouts for one kind of value, and files have one.
std::shared_ptr<arrow::DataType> StoredType(const std::shared_ptr<arrow::DataType>& type, TimeUnits units, int depth) {
  const arrow::Type::type id = type->id();
  if (id == arrow::Type::STRUCT) return arrow::struct_(AllAsStored(type->fields(), units, depth + 1));
  if (id == arrow::Type::MAP) {
    const arrow::FieldVector entry = AllAsStored(type->field(0)->type()->fields(), units, depth + 1);
    return std::make_shared<arrow::MapType>(entry[0], entry[1]);
  }
  if (arrow::is_list(id) || arrow::is_list_view(id)) return arrow::list(AsStored(*type->field(0), units, depth + 1));
  if (arrow::is_string(id) || id == arrow::Type::STRING_VIEW) return arrow::utf8();
  if (arrow::is_binary(id) || id == arrow::Type::BINARY_VIEW) return arrow::binary();
  if (id == arrow::Type::DATE64) return arrow::date32();
  if (id == arrow::Type::TIME64) return arrow::time64(arrow::TimeUnit::MICRO);
  if (id == arrow::Type::TIMESTAMP && units == TimeUnits::kAsNeeded) {
    return arrow::timestamp(arrow::TimeUnit::MICRO, static_cast<const arrow::TimestampType&>(*type).timezone());
  }
  if (!arrow::is_decimal(id)) return type;
  const auto& decimal = static_cast<const arrow::DecimalType&>(*type);
  if (decimal.precision() > kMaxDecimalPrecision || decimal.scale() < 0 || decimal.scale() > decimal.precision()) {
    return arrow::decimal256(decimal.precision(), decimal.scale());  // To be refused.
  }
  return arrow::decimal128(decimal.precision(), decimal.scale());
}

StoredField AsStored(const arrow::Field& field, TimeUnits units, int depth) {
  CheckNesting(depth);
  const auto with = [&](const std::shared_ptr<arrow::DataType>& type) {
    return arrow::field(field.name(), type, field.nullable());
  };
  if (const auto* dictionary = dynamic_cast<const arrow::DictionaryType*>(field.type().get())) {
    return AsStored(*with(dictionary->value_type()), units, depth);
  }
  if (const auto* extension = dynamic_cast<const arrow::ExtensionType*>(field.type().get())) {
    const StoredField storage = AsStored(*with(extension->storage_type()), units, depth);
    return extension->extension_name() == "arrow.uuid" ? WithMeaning(storage, Primitive(TypeId::kUuid)) : storage;
  }
  return with(StoredType(field.type(), units, depth));
}

void KeepRequired(std::vector<Field>& fields, const arrow::FieldVector& stored) {
  for (size_t at = 0; at < fields.size() && fields.size() == stored.size(); ++at) {
    fields[at].required |= !stored[at]->nullable();
    const StoredField& holder = fields[at].type.id == TypeId::kMap ? stored[at]->type()->field(0) : stored[at];
    KeepRequired(fields[at].type.fields, holder->type()->fields());
  }
}

}  // namespace

Schema SchemaOfForeign(const arrow::Schema& foreign, TimeUnits units) {
  const arrow::FieldVector stored = AllAsStored(foreign.fields(), units, 1);
  Schema schema = SchemaOfStored(stored);
  KeepRequired(schema.fields, stored);
  return schema;
}

}  // namespace calve
