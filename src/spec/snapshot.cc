#include "spec/snapshot.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace calve {
namespace {

constexpr std::array<std::string_view, 4> kOperationNames = {"append", "replace", "overwrite", "delete"};

}  // namespace

std::string_view ToString(Operation operation) { return kOperationNames[static_cast<size_t>(operation)]; }

std::optional<Operation> ParseOperation(std::string_view text) {
  const auto* name = std::ranges::find(kOperationNames, ToLower(text));
  if (name == kOperationNames.end()) return std::nullopt;
  return static_cast<Operation>(name - kOperationNames.begin());
}

}  // namespace calve
