#include "stream/report/result_row.h"

#include <algorithm>
#include <limits>

#include "spec/value_codec.h"

namespace calve {

std::string TimeText(int64_t millis) {
  constexpr int64_t kFurthest = std::numeric_limits<int64_t>::max() / 1000;
  return ToText(Primitive(TypeId::kTimestampTz), std::clamp(millis, -kFurthest, kFurthest) * 1000);
}

}  // namespace calve
