#include "table/inspect/readable_metrics.h"

#include <algorithm>

#include "base/text.h"
#include "spec/value_codec.h"

namespace calve {
namespace {

// Each is named by its dotted path, and has the type of its bounds.
void CollectMeasured(const std::vector<Field>& fields, const std::string& prefix, std::vector<Field>& measured) {
  for (const Field& field : fields) {
    const TypeId type = field.type.id;
    if (field.type.is_nested()) {
      CollectMeasured(field.type.fields, prefix + field.name + ".", measured);
    } else if (type == TypeId::kGeometry || type == TypeId::kGeography) {  // A bound is bare coordinates.
      measured.push_back({.id = field.id, .name = prefix + field.name, .type = Primitive(TypeId::kBinary)});
    } else if (type != TypeId::kVariant) {
      measured.push_back({.id = field.id, .name = prefix + field.name, .type = field.type});
    }
  }
}

// Null for a bound that was cut to what is no value of its type.
Cell BoundCell(const Type& type, const std::optional<std::string>& bound) {
  if (!bound || (type.id == TypeId::kFixed && std::ssize(*bound) != type.length) ||
      (type.id == TypeId::kString && !IsUtf8(*bound))) {
    return {};
  }
  return {FromBytes(type, *bound)};
}

Cell ColumnMetricsCell(const Field& column, const DataFile& file) {
  const ColumnMetrics* metrics = file.FindMetrics(column.id);
  if (metrics == nullptr) return NestedCell(std::vector<Cell>(6));
  return NestedCell({CellOf(metrics->size), CellOf(metrics->values), CellOf(metrics->nulls), CellOf(metrics->nans),
                     BoundCell(column.type, metrics->lower), BoundCell(column.type, metrics->upper)});
}

}  // namespace

std::optional<MetadataColumn<DataFile>> ReadableMetricsColumn(const Schema& schema) {
  std::vector<Field> columns;
  CollectMeasured(schema.fields, "", columns);
  if (columns.empty()) return std::nullopt;
  std::ranges::sort(columns, {}, &Field::name);

  const Type counts = StructType(
      ParseColumnList("column_size LONG, value_count LONG, null_value_count LONG, nan_value_count LONG").fields);
  Field field{.name = "readable_metrics", .type = StructType({})};
  for (const Field& column : columns) {
    Type metrics = counts;
    metrics.fields.push_back({.name = "lower_bound", .type = column.type});
    metrics.fields.push_back({.name = "upper_bound", .type = column.type});
    field.type.fields.push_back({.name = column.name, .type = std::move(metrics)});
  }
  return MetadataColumn<DataFile>{std::move(field), [columns](const DataFile& file) {
                                    Cell cell = NestedCell({});
                                    for (const Field& column : columns) {
                                      cell.parts.push_back(ColumnMetricsCell(column, file));
                                    }
                                    return cell;
                                  }};
}

}  // namespace calve
