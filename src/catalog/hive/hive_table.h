#pragma once

#include <cstdint>
#include <string>

#include "catalog/catalog.h"
#include "catalog/hive/thrift_value.h"

namespace calve {

inline constexpr std::string_view kHiveLocationParameter = "metadata_location";

struct HiveTableOptions {
  size_t longest_parameter = 32'672;  // Longer values are not mirrored.
  bool for_hive2 = false;             // Which has no type for a timestamp with a zone.
};

// The metastore's record of a table or view. For Iceberg it is a pointer to the metadata file; the rest mirrors that
// file for display. Whatever Calve does not own is left as it was read.
class HiveTable {
 public:
  enum class Kind : uint8_t { kTable, kView, kForeign };

  explicit HiveTable(ThriftValue record) : record_(std::move(record)) {}
  static HiveTable New(Kind kind, const TableName& name, const std::string& owner, int64_t now_ms);

  const ThriftValue& record() const { return record_; }
  const std::string& name() const;
  Kind kind() const;
  std::string Parameter(std::string_view key) const;
  std::string metadata_location() const { return Parameter(kHiveLocationParameter); }

  // Makes `location`, which holds `next`, current. `base` is null for a new one.
  void PointAt(const std::string& location, const TableMetadata* base, const TableMetadata& next,
               const HiveTableOptions& options);
  void PointAt(const std::string& location, const ViewMetadata& next, const HiveTableOptions& options);

  void Rename(const TableName& to);
  void KeepColumnsOf(const HiveTable& other);

 private:
  void SetPointer(Properties parameters, const std::string& location, std::string_view type, const std::string& uuid);
  void SetStorage(const std::string& location, bool has_handler);
  void SetColumns(const Schema& schema, const HiveTableOptions& options);

  ThriftValue record_;
};

}  // namespace calve
