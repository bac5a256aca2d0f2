#include "table/portability.h"

#include "base/log.h"
#include "base/text.h"

namespace calve {
namespace {

// tests/interop/test_spark.py holds this to what Spark does.
bool SparkCanRead(const Type& type) {
  switch (type.id) {
    case TypeId::kTime:
    case TypeId::kTimestampNs:
    case TypeId::kTimestampTzNs:
      return false;
    case TypeId::kGeometry:
      return type.crs.empty() || type.crs == "EPSG:3857" || type.crs == "SRID:0";
    case TypeId::kGeography:
      return type.crs.empty() && (type.algorithm.empty() || ToLower(type.algorithm) == "spherical");
    default:
      return true;
  }
}

}  // namespace

void WarnOfUnportableColumns(std::string_view table, const TableMetadata* before, const TableMetadata& after) {
  const FieldId last_old_partition_id = before == nullptr ? 0 : before->last_partition_id;
  for (const Field& field : after.PartitionTypeOf(after.spec())) {
    if (field.id <= last_old_partition_id || field.type.id != TypeId::kFixed) continue;
    Log(LogLevel::kWarning,
        Format("partition field {} of {} has a fixed type, which Iceberg Java 1.12 misreads in manifests",
               Quote(field.name), table));
  }
  const FieldId last_old_id = before == nullptr ? 0 : before->last_column_id;
  if (after.last_column_id == last_old_id) return;
  ForEachField(after.schema().fields, [&](const Field& field) {
    if (field.id <= last_old_id || SparkCanRead(field.type)) return;
    Log(LogLevel::kWarning, Format("column {} of {} has the type {}, which Spark 4.1 cannot read",
                                   Quote(after.schema().NameOf(field.id)), table, ToString(field.type)));
  });
}

}  // namespace calve
