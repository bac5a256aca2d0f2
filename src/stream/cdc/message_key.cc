#include "stream/cdc/message_key.h"

#include <utility>

#include "stream/source/chunk.h"

namespace calve {

Verdict MessageKey::Open(std::string_view bytes, FormatKind dialect, const ColumnsView& table) {
  if (Verdict refusal = payload_.OpenCopy(bytes, table.format.payloads.get())) {
    return Refuse("the message's key: {}", refusal->reason);
  }
  // The parser takes no scalar by itself.
  text_.assign("[").append(payload_.text()).append("]").append(kChunkPadding, ' ');
  if (tree_.Parse({text_.data(), text_.size() - kChunkPadding}) || tree_.root().items.size() != 1) {
    if (!IsUtf8(payload_.text())) return Refuse("the message's key is neither JSON nor text: {}", Quote(bytes));
    value_ = {.value = {.kind = DatumKind::kString, .text = payload_.text()}};
    return std::nullopt;
  }
  value_ = std::move(tree_.root().items.front());
  if (dialect != FormatKind::kMaxwell) return std::nullopt;
  constexpr std::string_view kPrefix = "pk.";
  std::erase_if(value_.items, [&](const Datum& item) { return !item.key.starts_with(kPrefix); });
  for (Datum& item : value_.items) item.key.remove_prefix(kPrefix.size());
  return std::nullopt;
}

std::vector<std::string> MessageKey::Names() const {
  std::vector<std::string> names;
  if (value_.value.kind != DatumKind::kObject) return names;
  for (const Datum& item : value_.items) names.emplace_back(item.key);
  return names;
}

}  // namespace calve
