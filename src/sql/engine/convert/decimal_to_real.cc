#include "sql/engine/convert/decimal_to_real.h"

#include <charconv>
#include <duckdb/common/vector_operations/unary_executor.hpp>
#include <duckdb/function/cast_rules.hpp>
#include <duckdb/main/extension/extension_loader.hpp>
#include <limits>
#include <string>
#include <type_traits>

#include "base/text.h"
#include "sql/engine/convert/cells.h"

namespace calve {
namespace {

template <typename Real>
bool DecimalToReal(duckdb::Vector& source, duckdb::Vector& result, duckdb::idx_t count,
                   duckdb::CastParameters& /*parameters*/) {
  // Within these, both sides of the division are exact, so it rounds once.
  constexpr int64_t kMostExact = int64_t{1} << std::numeric_limits<Real>::digits;
  constexpr int kMostExactScale = std::is_same_v<Real, double> ? 22 : 10;
  const int scale = duckdb::DecimalType::GetScale(source.GetType());
  Real divisor = 1;
  for (int digit = 0; digit < scale; ++digit) divisor *= 10;
  WithDecimalStorage(source.GetType().InternalType(), [&]<typename T>(T /*type*/) {
    duckdb::UnaryExecutor::Execute<T, Real>(source, result, count, [&](T stored) {
      const Int128 unscaled = WidenDecimal(stored);
      if (scale <= kMostExactScale && unscaled >= -kMostExact && unscaled <= kMostExact) {
        return static_cast<Real>(static_cast<int64_t>(unscaled)) / divisor;
      }
      const std::string text = Format("{}e-{}", unscaled, scale);
      Real nearest = 0;
      std::from_chars(text.data(), text.data() + text.size(), nearest);
      return nearest;
    });
  });
  return true;
}

}  // namespace

void RegisterDecimalToReal(duckdb::ExtensionLoader& loader) {
  const auto add = [&](const duckdb::LogicalType& real, duckdb::cast_function_t cast) {
    loader.RegisterCastFunction(duckdb::LogicalTypeId::DECIMAL, real, cast,
                                duckdb::CastRules::ImplicitCast(duckdb::LogicalType::DECIMAL(18, 3), real));
  };
  add(duckdb::LogicalTypeId::FLOAT, DecimalToReal<float>);
  add(duckdb::LogicalTypeId::DOUBLE, DecimalToReal<double>);
}

}  // namespace calve
