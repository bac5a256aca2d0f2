#include "spec/value.h"

#include <cmath>
#include <type_traits>

namespace calve {
namespace {

std::strong_ordering CompareDoubles(double a, double b) {
  if (std::isnan(a)) return std::isnan(b) ? std::strong_ordering::equal : std::strong_ordering::greater;
  return std::isnan(b) ? std::strong_ordering::less : std::strong_order(a, b);
}

}  // namespace

bool IsNaN(const Value& value) {
  const auto* number = std::get_if<double>(&value);
  return number != nullptr && std::isnan(*number);
}

std::strong_ordering Compare(const Value& a, const Value& b) {
  if (a.index() != b.index()) return a.index() <=> b.index();
  return std::visit(
      [&b]<typename T>(const T& left) -> std::strong_ordering {
        if constexpr (std::is_same_v<T, double>) {
          return CompareDoubles(left, std::get<T>(b));
        } else {
          return left <=> std::get<T>(b);
        }
      },
      a);
}

}  // namespace calve
