#pragma once

#include <duckdb.hpp>
#include <duckdb/common/serializer/deserializer.hpp>
#include <duckdb/common/serializer/serializer.hpp>

// DuckDB copies and compares parts of a plan by serializing them. The bytes never outlive the plan, so a scan writes
// the address of what it reads.
namespace calve {

inline void WriteAddress(duckdb::Serializer& serializer, duckdb::field_id_t field, const void* address) {
  serializer.WriteProperty(field, "address", reinterpret_cast<uint64_t>(address));
}

template <typename T>
T* ReadAddress(duckdb::Deserializer& deserializer, duckdb::field_id_t field) {
  const auto address = deserializer.ReadProperty<uint64_t>(field, "address");
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
}

// The bind function of a scan that only a catalog entry may start.
inline duckdb::unique_ptr<duckdb::FunctionData> RefuseCall(duckdb::ClientContext& /*context*/,
                                                           duckdb::TableFunctionBindInput& input,
                                                           duckdb::vector<duckdb::LogicalType>& /*types*/,
                                                           duckdb::vector<std::string>& /*names*/) {
  throw duckdb::BinderException("%s cannot be called. Name the table instead", input.table_function.name);
}

}  // namespace calve
