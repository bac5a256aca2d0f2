#pragma once

#include <string_view>

namespace calve {

// A named consumer of a table's changes keeps its position as a tag: this, and then its name. Expiry never removes one.
inline constexpr std::string_view kConsumerTagPrefix = "calve-consumer-";

// For a tag with that prefix. A consumer whose position is kept elsewhere has @STEP-SNAPSHOT after its name.
constexpr std::string_view ConsumerOfTag(std::string_view tag) {
  tag.remove_prefix(kConsumerTagPrefix.size());
  return tag.substr(0, tag.rfind('@'));
}

}  // namespace calve
