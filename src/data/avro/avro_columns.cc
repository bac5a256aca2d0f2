#include "data/avro/avro_columns.h"

#include <algorithm>

#include "base/error.h"
#include "base/limits.h"

namespace calve {
namespace {

using avro::Kind;
using AvroArrowType = std::shared_ptr<arrow::DataType>;

// Null if the logical type is no time, or does not suit the node. Avro then says to ignore it.
AvroArrowType AvroTimeType(const avro::Node& node, std::string_view logical, bool has_id) {
  using arrow::TimeUnit;
  if (node.kind == Kind::kInt && logical == "date") return arrow::date32();
  if (node.kind == Kind::kInt && logical == "time-millis") return arrow::time32(TimeUnit::MILLI);
  if (node.kind != Kind::kLong) return nullptr;
  if (logical == "time-micros") return arrow::time64(TimeUnit::MICRO);

  // Without "adjust-to-utc", a timestamp is an instant to Avro but has no zone to Iceberg.
  const auto adjust = node.attributes.json.find("adjust-to-utc");
  bool zoned = adjust == node.attributes.json.end() ? !has_id : adjust->second.contains("true");
  if (constexpr std::string_view kLocal = "local-"; logical.starts_with(kLocal)) {
    logical.remove_prefix(kLocal.size());
    zoned = false;
  }
  const char* zone = zoned ? "UTC" : "";
  if (logical == "timestamp-millis") return arrow::timestamp(TimeUnit::MILLI, zone);
  if (logical == "timestamp-micros") return arrow::timestamp(TimeUnit::MICRO, zone);
  if (logical == "timestamp-nanos") return arrow::timestamp(TimeUnit::NANO, zone);
  return nullptr;
}

AvroArrowType AvroDecimalType(const AvroColumn& column) {
  const int32_t precision = column.value->attributes.FindInt("precision").value_or(0);
  const int32_t scale = column.value->attributes.FindInt("scale").value_or(0);
  if (precision < 1 || scale < 0 || scale > std::min(precision, kMaxDecimalPrecision)) {
    Fail(ErrorKind::kInvalid, "column {} is a decimal({}, {}), which no Iceberg type holds", Quote(column.path),
         precision, scale);
  }
  // Kafka Connect declares 64 digits when it knows no better. Each value is checked as it is read.
  return arrow::decimal128(std::min(precision, kMaxDecimalPrecision), scale);
}

AvroArrowType AvroPrimitiveType(const AvroColumn& column, std::string_view logical) {
  switch (column.value->kind) {
    case Kind::kBoolean:
      return arrow::boolean();
    case Kind::kInt:
      return arrow::int32();
    case Kind::kLong:
      return arrow::int64();
    case Kind::kFloat:
      return arrow::float32();
    case Kind::kDouble:
      return arrow::float64();
    case Kind::kString:
    case Kind::kEnum:
      return arrow::utf8();
    case Kind::kBytes:
      return logical == "decimal" ? AvroDecimalType(column) : arrow::binary();
    case Kind::kFixed:
      if (column.value->size > ProcessLimits().record_bytes) {
        Fail(ErrorKind::kInvalid, "column {} has values of {}; raise --max-record-size", Quote(column.path),
             FormatByteSize(column.value->size));
      }
      return logical == "decimal" ? AvroDecimalType(column) : arrow::fixed_size_binary(column.value->size);
    default:
      return arrow::null();
  }
}

const avro::Node* AvroValueBranch(const avro::Node& declared, const std::string& path) {
  if (declared.kind != Kind::kUnion) return &declared;
  const auto has_value = [](const avro::Node* branch) { return branch->kind != Kind::kNull; };
  if (declared.branches.empty() || std::ranges::count_if(declared.branches, has_value) > 1) {
    Fail(ErrorKind::kInvalid, "column {} is a union of {} types, which no Iceberg type holds", Quote(path),
         declared.branches.size());
  }
  const auto found = std::ranges::find_if(declared.branches, has_value);
  return found == declared.branches.end() ? declared.branches.front() : *found;
}

class AvroDescriber {
 public:
  std::vector<AvroColumn> DescribeRecord(const avro::Node& record, const std::string& path, int depth) {
    if (std::ranges::contains(open_records_, &record)) {
      Fail(ErrorKind::kInvalid, "column {} has a type that contains itself, which no Iceberg type holds", Quote(path));
    }
    open_records_.push_back(&record);
    std::vector<AvroColumn> columns;
    columns.reserve(record.fields.size());
    for (const avro::RecordField& field : record.fields) {
      const std::string name = field.attributes.FindString("iceberg-field-name").value_or(field.name);
      columns.push_back(Describe(*field.type, path, name, field.attributes.FindInt("field-id"), depth));
    }
    open_records_.pop_back();
    return columns;
  }

 private:
  // Named types let a small schema spell out exponentially many columns.
  static constexpr int64_t kColumnsPerInferredColumn = 10;

  AvroColumn Describe(const avro::Node& declared, const std::string& parent, const std::string& name,
                      std::optional<FieldId> id, int depth) {
    CheckNesting(depth);
    if (++count_ > kColumnsPerInferredColumn * ProcessLimits().inferred_columns) {
      Fail(ErrorKind::kInvalid, "it has more than {} columns; raise --max-columns", FormatCount(count_ - 1));
    }
    AvroColumn column{.path = ChildPath(parent, name), .declared = &declared};
    column.value = AvroValueBranch(declared, column.path);
    const avro::Node& node = *column.value;
    const std::string logical = node.attributes.FindString("logicalType").value_or("");
    AvroArrowType type = AvroTimeType(node, logical, id.has_value());
    if (!type) type = DescribeNested(column, logical, depth + 1);
    if (!type) type = AvroPrimitiveType(column, logical);
    column.field = WithFieldId(arrow::field(name, type), id);
    if (node.kind == Kind::kFixed && node.size == 16 && logical == "uuid") {
      column.field = WithMeaning(column.field, Primitive(TypeId::kUuid));
    } else if (node.kind == Kind::kRecord && logical == "variant") {
      column.field = WithMeaning(column.field, Primitive(TypeId::kVariant));
    }
    return column;
  }

  // Null for a primitive.
  AvroArrowType DescribeNested(AvroColumn& column, std::string_view logical, int depth) {
    static const avro::Node kStringKey{.kind = Kind::kString};
    const avro::Node& node = *column.value;
    const auto add = [&](const avro::Node& type, const std::string& name) {
      column.children.push_back(Describe(type, column.path, name, node.attributes.FindInt(name + "-id"), depth));
    };
    if (node.kind == Kind::kRecord) {
      column.children = DescribeRecord(node, column.path, depth);
      return StoredStruct(FieldsOfAvroColumns(column.children));
    }
    if (node.kind == Kind::kMap) {
      add(kStringKey, "key");
      add(*node.items, "value");
    } else if (node.kind != Kind::kArray) {
      return nullptr;
    } else if (logical == "map" && node.items->fields.size() == 2) {
      column.children = DescribeRecord(*node.items, column.path, depth);
    } else {
      add(*node.items, "element");
      return arrow::list(column.children[0].field);
    }
    return std::make_shared<arrow::MapType>(column.children[0].field->WithNullable(false), column.children[1].field);
  }

  std::vector<const avro::Node*> open_records_;
  int64_t count_ = 0;
};

}  // namespace

std::vector<AvroColumn> DescribeAvroColumns(const avro::Schema& schema) {
  if (schema.root().kind != Kind::kRecord) {
    Fail(ErrorKind::kInvalid, "it holds values of type {}, not records", avro::KindName(schema.root().kind));
  }
  return AvroDescriber().DescribeRecord(schema.root(), "", 1);
}

arrow::FieldVector FieldsOfAvroColumns(const std::vector<AvroColumn>& columns) {
  arrow::FieldVector fields;
  fields.reserve(columns.size());
  for (const AvroColumn& column : columns) fields.push_back(column.field);
  return fields;
}

}  // namespace calve
