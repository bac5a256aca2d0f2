#include "sql/engine/convert/zoned_nanos.h"

#include <duckdb/common/operator/cast_operators.hpp>
#include <duckdb/common/vector_operations/unary_executor.hpp>
#include <duckdb/main/extension/extension_loader.hpp>
#include <optional>

#include "base/text.h"
#include "spec/value_codec.h"

namespace calve {
namespace {

constexpr int64_t kNanosInMicro = 1000;

// `convert` gives nothing for a value that has no such form.
template <typename From, typename Convert>
bool CastToZonedNanos(duckdb::Vector& source, duckdb::Vector& result, duckdb::idx_t count,
                      duckdb::CastParameters& parameters, const Convert& convert) {
  bool all_fit = true;
  duckdb::UnaryExecutor::ExecuteWithNulls<From, int64_t>(
      source, result, count, [&](From value, duckdb::ValidityMask& validity, duckdb::idx_t row) -> int64_t {
        if (const std::optional<int64_t> nanos = convert(value)) return *nanos;
        duckdb::HandleCastError::AssignError(
            Format("{} cannot be a TIMESTAMPTZ_NS", Quote(duckdb::Value::CreateValue(value).ToString())), parameters);
        validity.SetInvalid(row);
        all_fit = false;
        return 0;
      });
  return all_fit;
}

bool TextToZonedNanos(duckdb::Vector& source, duckdb::Vector& result, duckdb::idx_t count,
                      duckdb::CastParameters& parameters) {
  return CastToZonedNanos<duckdb::string_t>(source, result, count, parameters, [](const duckdb::string_t& text) {
    const std::optional<Value> value = FromText(Primitive(TypeId::kTimestampTzNs), {text.GetData(), text.GetSize()});
    return value.transform([](const Value& nanos) { return std::get<int64_t>(nanos); });
  });
}

bool MicrosToZonedNanos(duckdb::Vector& source, duckdb::Vector& result, duckdb::idx_t count,
                        duckdb::CastParameters& parameters) {
  return CastToZonedNanos<duckdb::timestamp_tz_t>(source, result, count, parameters, [](duckdb::timestamp_tz_t micros) {
    int64_t nanos = 0;
    return __builtin_mul_overflow(micros.value, kNanosInMicro, &nanos) ? std::nullopt : std::optional(nanos);
  });
}

bool ZonedNanosToMicros(duckdb::Vector& source, duckdb::Vector& result, duckdb::idx_t count,
                        duckdb::CastParameters& /*parameters*/) {
  duckdb::UnaryExecutor::Execute<int64_t, int64_t>(source, result, count, [](int64_t nanos) {
    return (nanos / kNanosInMicro) - (nanos % kNanosInMicro < 0 ? 1 : 0);
  });
  return true;
}

bool ZonedNanosToText(duckdb::Vector& source, duckdb::Vector& result, duckdb::idx_t count,
                      duckdb::CastParameters& /*parameters*/) {
  duckdb::UnaryExecutor::Execute<int64_t, duckdb::string_t>(source, result, count, [&](int64_t nanos) {
    return duckdb::StringVector::AddString(result, ToText(Primitive(TypeId::kTimestampTzNs), nanos));
  });
  return true;
}

}  // namespace

duckdb::LogicalType ZonedNanosType() {
  duckdb::LogicalType type(duckdb::LogicalTypeId::TIMESTAMP_NS);
  type.SetAlias("TIMESTAMPTZ_NS");
  return type;
}

void RegisterZonedNanos(duckdb::ExtensionLoader& loader) {
  using enum duckdb::LogicalTypeId;
  const duckdb::LogicalType type = ZonedNanosType();
  loader.RegisterType(type.GetAlias(), type);
  loader.RegisterCastFunction(type, TIMESTAMP_TZ, ZonedNanosToMicros, /*implicit_cast_cost=*/1);
  loader.RegisterCastFunction(type, TIMESTAMP_NS, duckdb::DefaultCasts::ReinterpretCast, /*implicit_cast_cost=*/2);
  loader.RegisterCastFunction(type, VARCHAR, ZonedNanosToText);
  loader.RegisterCastFunction(TIMESTAMP_NS, type, duckdb::DefaultCasts::ReinterpretCast);
  loader.RegisterCastFunction(TIMESTAMP_TZ, type, MicrosToZonedNanos);
  loader.RegisterCastFunction(VARCHAR, type, TextToZonedNanos);
}

}  // namespace calve
