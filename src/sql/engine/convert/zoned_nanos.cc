#include "sql/engine/convert/zoned_nanos.h"

#include <duckdb/common/operator/cast_operators.hpp>
#include <duckdb/common/vector_operations/unary_executor.hpp>
#include <duckdb/function/cast/cast_function_set.hpp>
#include <duckdb/main/extension/extension_loader.hpp>
#include <vector>

#include "base/text.h"
#include "spec/value_codec.h"

namespace calve {
namespace {

using duckdb::FlatVector;
using duckdb::LogicalType;
using duckdb::LogicalTypeId;

constexpr int64_t kNanosInMicro = 1000;

int64_t FloorToMicros(int64_t nanos) { return (nanos / kNanosInMicro) - (nanos % kNanosInMicro < 0 ? 1 : 0); }
int64_t NanosPastMicro(int64_t nanos) { return ((nanos % kNanosInMicro) + kNanosInMicro) % kNanosInMicro; }

// The seventh to ninth digits of the fraction.
int64_t NanosPastMicro(const duckdb::string_t& cell) {
  std::string_view digits(cell.GetData(), cell.GetSize());
  const size_t point = digits.find('.');
  digits = point == std::string_view::npos ? "" : digits.substr(point + 1);
  digits = digits.substr(0, digits.find_first_not_of("0123456789"));
  int64_t nanos = 0;
  for (size_t at = 6; at < 9; ++at) nanos = (nanos * 10) + (at < digits.size() ? digits[at] - '0' : 0);
  return nanos;
}

bool HasNanos(const LogicalType& type) { return type.id() == LogicalTypeId::TIMESTAMP_NS; }

// The type of microseconds that stands in for one of nanoseconds.
LogicalType InMicros(const LogicalType& type) {
  if (!HasNanos(type)) return type;
  return type == ZonedNanosType() ? LogicalTypeId::TIMESTAMP_TZ : LogicalTypeId::TIMESTAMP;
}

// A cast to or from TIMESTAMPTZ_NS is that of TIMESTAMPTZ, which knows the session's zone, with the last three digits
// carried round it.
struct CastInMicros final : duckdb::BoundCastData {
  explicit CastInMicros(duckdb::BoundCastInfo cast) : inner(std::move(cast)) {}

  duckdb::unique_ptr<BoundCastData> Copy() const override { return duckdb::make_uniq<CastInMicros>(inner.Copy()); }

  duckdb::BoundCastInfo inner;
};

template <typename Cell>
std::vector<int64_t> LastDigitsOf(duckdb::Vector& source, duckdb::idx_t count) {
  duckdb::UnifiedVectorFormat format;
  source.ToUnifiedFormat(count, format);
  std::vector<int64_t> digits(count);
  for (duckdb::idx_t row = 0; row < count; ++row) {
    const duckdb::idx_t at = format.sel->get_index(row);
    if (!format.validity.RowIsValid(at)) continue;
    digits[row] = NanosPastMicro(duckdb::UnifiedVectorFormat::GetDataUnsafe<Cell>(format)[at]);
  }
  return digits;
}

bool AddLastDigits(duckdb::Vector& source, duckdb::Vector& micros, duckdb::Vector& result, duckdb::idx_t count,
                   duckdb::CastParameters& parameters) {
  std::vector<int64_t> digits(count);
  if (HasNanos(source.GetType())) digits = LastDigitsOf<int64_t>(source, count);
  if (source.GetType().id() == LogicalTypeId::VARCHAR) digits = LastDigitsOf<duckdb::string_t>(source, count);
  micros.Flatten(count);
  result.SetVectorType(duckdb::VectorType::FLAT_VECTOR);
  bool all_fit = true;
  for (duckdb::idx_t row = 0; row < count; ++row) {
    const Int128 nanos = (Int128{FlatVector::GetDataUnsafe<int64_t>(micros)[row]} * kNanosInMicro) + digits[row];
    const bool is_null = FlatVector::IsNull(micros, row);
    const bool fits = INT64_MIN <= nanos && nanos <= INT64_MAX;
    FlatVector::GetDataUnsafe<int64_t>(result)[row] = static_cast<int64_t>(nanos);
    FlatVector::SetNull(result, row, is_null || !fits);
    if (is_null || fits) continue;
    duckdb::HandleCastError::AssignError(Format("{} cannot be a {}, whose years are 1677 to 2262",
                                                Quote(source.GetValue(row).ToString()), result.GetType().ToString()),
                                         parameters);
    all_fit = false;
  }
  if (source.GetVectorType() == duckdb::VectorType::CONSTANT_VECTOR) {
    result.SetVectorType(duckdb::VectorType::CONSTANT_VECTOR);
  }
  return all_fit;
}

bool CastThroughMicros(duckdb::Vector& source, duckdb::Vector& result, duckdb::idx_t count,
                       duckdb::CastParameters& parameters) {
  const duckdb::BoundCastInfo& inner = parameters.cast_data->Cast<CastInMicros>().inner;
  duckdb::CastParameters inner_parameters(parameters, inner.cast_data.get(), parameters.local_state);
  duckdb::Vector from(InMicros(source.GetType()), count);
  if (HasNanos(source.GetType())) {
    duckdb::UnaryExecutor::Execute<int64_t, int64_t>(source, from, count, FloorToMicros);
  } else {
    from.Reference(source);
  }
  if (!HasNanos(result.GetType())) return inner.function(from, result, count, inner_parameters);
  duckdb::Vector to(InMicros(result.GetType()), count);
  const bool all_cast = inner.function(from, to, count, inner_parameters);
  return AddLastDigits(source, to, result, count, parameters) && all_cast;
}

duckdb::BoundCastInfo BindThroughMicros(duckdb::BindCastInput& input, const LogicalType& from, const LogicalType& to) {
  return {CastThroughMicros, duckdb::make_uniq<CastInMicros>(input.GetCastFunction(InMicros(from), InMicros(to)))};
}

bool ZonedNanosToText(duckdb::Vector& source, duckdb::Vector& result, duckdb::idx_t count,
                      duckdb::CastParameters& /*parameters*/) {
  duckdb::UnaryExecutor::Execute<int64_t, duckdb::string_t>(source, result, count, [&](int64_t nanos) {
    return duckdb::StringVector::AddString(result, ToText(Primitive(TypeId::kTimestampTzNs), nanos));
  });
  return true;
}

void EpochNanos(duckdb::DataChunk& arguments, duckdb::ExpressionState& /*state*/, duckdb::Vector& result) {
  duckdb::UnaryExecutor::Execute<int64_t, int64_t>(arguments.data[0], result, arguments.size(),
                                                   [](int64_t nanos) { return nanos; });
}

}  // namespace

LogicalType ZonedNanosType() {
  LogicalType type(LogicalTypeId::TIMESTAMP_NS);
  type.SetAlias("TIMESTAMPTZ_NS");
  return type;
}

void RegisterZonedNanos(duckdb::ExtensionLoader& loader) {
  using enum LogicalTypeId;
  const LogicalType type = ZonedNanosType();
  loader.RegisterType(type.GetAlias(), type);
  // A function takes it as a TIMESTAMPTZ if it can.
  loader.RegisterCastFunction(type, TIMESTAMP_TZ, BindThroughMicros, /*implicit_cast_cost=*/1);
  loader.RegisterCastFunction(type, TIMESTAMP_NS, BindThroughMicros, /*implicit_cast_cost=*/2);
  for (const LogicalTypeId other : {TIMESTAMP, DATE}) loader.RegisterCastFunction(type, other, BindThroughMicros);
  for (const LogicalTypeId other :
       {TIMESTAMP_TZ, TIMESTAMP_NS, TIMESTAMP, TIMESTAMP_MS, TIMESTAMP_SEC, DATE, VARCHAR}) {
    loader.RegisterCastFunction(other, type, BindThroughMicros);
  }
  loader.RegisterCastFunction(type, VARCHAR, ZonedNanosToText);
  loader.AddFunctionOverload(duckdb::ScalarFunction("epoch_ns", {type}, BIGINT, EpochNanos));
}

}  // namespace calve
