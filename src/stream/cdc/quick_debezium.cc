#include "stream/cdc/quick_debezium.h"

#include <algorithm>

#include "stream/source/chunk.h"

namespace calve {
namespace {

// Takes `"key":` and any one space after it off the text. Empty if it does not start so.
std::string_view TakeKey(std::string_view& text) {
  const size_t size = text.starts_with('"') ? SkipFlatValue(text) : 0;
  if (size == 0 || text[size] != ':') return {};
  const std::string_view key = text.substr(1, size - 2);
  text.remove_prefix(size + 1);
  text.remove_prefix(text.starts_with(' ') ? 1 : 0);
  return key;
}

}  // namespace

[[gnu::always_inline]] inline QuickDebezium::Member QuickDebezium::Parts::MemberFor(std::string_view key) const {
  if (key == "after" && !has_after) return Member::kAfter;
  if (key == "before" && before.empty()) return Member::kBefore;
  if (key == "op" && op.empty()) return Member::kOp;
  const bool is_known = key == "source" || key == "ts_ms" || key == "transaction" || key == "ts_us" || key == "ts_ns";
  return is_known ? Member::kPassedOver : Member::kUnusual;
}

bool QuickDebezium::Prepare(const Layout& layout) {
  strings_.clear();
  has_nested_ = false;
  const std::vector<int32_t>& top = layout.columns.front().children;
  for (size_t position = 0; position < top.size(); ++position) {
    const ColumnRule& rule = layout.columns[top[position]].rule;
    if (rule.type() == TypeId::kString) strings_.push_back(static_cast<int32_t>(position));
    // A declared string takes an array or object as its text.
    has_nested_ |= rule.field.type.is_nested() || (rule.type() == TypeId::kString && rule.declared);
  }
  const auto needs_respelling = [](const Column& column) {
    const TypeId type = column.rule.type();
    return column.rule.json_text || type == TypeId::kVariant || type == TypeId::kDecimal || type == TypeId::kFixed ||
           type == TypeId::kBinary;
  };
  return layout.keying.enveloped && std::ranges::none_of(layout.columns, needs_respelling);
}

RowAction QuickDebezium::Append(std::string_view text, const Placeholder& placeholder, PieceBuilder& piece) {
  cells_ = 0;
  Parts parts;
  const bool tries_flat = flat_.IsWorthATry();
  if (tries_flat && SplitFlat(text, piece, parts)) {
    flat_.NoteTaken();
  } else {
    if (tries_flat) piece.TakeBack();
    parts = {};
    if (!Split(text, piece, parts)) return RowAction::kNone;
  }
  if (parts.op.size() != 3 || parts.op.front() != '"' || !parts.has_after || parts.before.empty()) {
    return RowAction::kNone;
  }
  const auto action = static_cast<RowAction>(parts.op[1]);
  if (action == RowAction::kDelete) {
    return !parts.has_row && AppendBefore(parts, piece) ? action : RowAction::kNone;
  }
  if (action != RowAction::kRead && action != RowAction::kCreate && action != RowAction::kUpdate)
    return RowAction::kNone;
  if (!parts.has_row || MayNeedRespelling(text, placeholder, piece.rows())) return RowAction::kNone;
  if (parts.before == "null") return action;
  return AppendBefore(parts, piece) && piece.DropPartialRowOfSameKey() ? action : RowAction::kNone;
}

bool QuickDebezium::AppendBefore(const Parts& parts, PieceBuilder& piece) {
  if (parts.has_appended_before) return true;
  if (!rows_.Append(parts.before, piece.partial())) return false;
  cells_ += rows_.cells();
  return true;
}

// As Split, with no parser, for an envelope whose parts are flat. The row in "before" is appended on trust too.
bool QuickDebezium::SplitFlat(std::string_view text, PieceBuilder& piece, Parts& parts) {
  if (!text.starts_with('{')) return false;
  do {
    text.remove_prefix(text.substr(1).starts_with(' ') ? 2 : 1);
    const Member member = parts.MemberFor(TakeKey(text));
    const bool is_null = text.starts_with("null");
    size_t size = 0;
    if (member == Member::kAfter) {
      size = is_null ? SkipFlatValue(text) : AppendLeadingFlatObject(text, piece.rows());
      parts.has_after = true;
      parts.has_row = !is_null;
    } else if (member == Member::kBefore) {
      size = is_null ? SkipFlatValue(text) : AppendLeadingFlatObject(text, piece.partial());
      parts.before = text.substr(0, size);
      parts.has_appended_before = !is_null;
    } else if (member == Member::kOp) {
      size = SkipFlatValue(text);
      parts.op = text.substr(0, size);
    } else if (member == Member::kPassedOver) {
      size = SkipFlatValue(text);
    }
    if (size == 0) return false;
    text.remove_prefix(size);
  } while (text.starts_with(','));
  return text == "}";
}

// "op" comes last, so the row in "after" is appended on trust. Unless all is inlined and `value` stays in
// registers, GCC copies each field through memory, at a tenth of all the time that changes take.
[[gnu::flatten]] bool QuickDebezium::Split(std::string_view text, PieceBuilder& piece, Parts& parts) {
  simdjson::ondemand::document document;
  simdjson::ondemand::object envelope;
  if (parser_.iterate(text, text.size() + kChunkPadding).get(document) != simdjson::SUCCESS ||
      document.get_object().get(envelope) != simdjson::SUCCESS) {
    return false;
  }
  for (auto field : envelope) {
    std::string_view key;
    if (field.escaped_key().get(key) != simdjson::SUCCESS) return false;
    simdjson::ondemand::value value = field.value().value_unsafe();
    const std::string_view token = value.raw_json_token();
    const Member member = parts.MemberFor(key);
    if (member == Member::kAfter) {
      parts.has_after = true;
      parts.has_row = token != "null";
      simdjson::ondemand::value copy = value;
      if (parts.has_row && !rows_.AppendObject(copy, text.contains('\\'), piece.rows())) return false;
      if (parts.has_row) cells_ += rows_.cells();
    } else if (member == Member::kBefore) {
      parts.before = token;
      if (token != "null" && value.raw_json().get(parts.before) != simdjson::SUCCESS) return false;
    } else if (member == Member::kOp) {
      parts.op = token;
    } else if (member == Member::kUnusual) {
      return false;
    }
  }
  return document.at_end();
}

bool QuickDebezium::MayNeedRespelling(std::string_view text, const Placeholder& placeholder, ColumnBuilder& row) const {
  // A decimal of variable scale is an object too.
  if (has_nested_) return placeholder.MayBeIn(text) || text.contains(R"("scale")");
  return std::ranges::any_of(strings_, [&](int32_t position) {
    const std::optional<std::string_view> value = row.child(position).LastBytes(row.length());
    return value && placeholder.IsText(*value);
  });
}

}  // namespace calve
