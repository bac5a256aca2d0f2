#pragma once

#include <array>
#include <string_view>

namespace calve {

// A catalog of Iceberg's Java library, which the option `catalog-impl` names by its class.
struct JavaCatalog {
  std::string_view type;  // As in CatalogConfig.
  std::string_view java_class;
};

inline constexpr auto kJavaCatalogs = std::to_array<JavaCatalog>({
    {"glue", "org.apache.iceberg.aws.glue.GlueCatalog"},
    {"hadoop", "org.apache.iceberg.hadoop.HadoopCatalog"},
    {"hive", "org.apache.iceberg.hive.HiveCatalog"},
    {"jdbc", "org.apache.iceberg.jdbc.JdbcCatalog"},
    {"nessie", "org.apache.iceberg.nessie.NessieCatalog"},
    {"rest", "org.apache.iceberg.rest.RESTCatalog"},
});

}  // namespace calve
