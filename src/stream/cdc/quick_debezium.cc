#include "stream/cdc/quick_debezium.h"

#include <algorithm>

#include "stream/source/chunk.h"

namespace calve {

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

RowAction QuickDebezium::Append(std::string_view text, const Placeholder& placeholder, JsonRowParser& rows,
                                PieceBuilder& piece) {
  Parts parts;
  if (!Split(text, rows, piece, parts) || parts.op.size() != 3 || parts.op.front() != '"' || !parts.has_after ||
      parts.before.empty()) {
    return RowAction::kNone;
  }
  const auto action = static_cast<RowAction>(parts.op[1]);
  if (action == RowAction::kDelete) {
    return !parts.has_row && rows.Append(parts.before, piece.partial()) ? action : RowAction::kNone;
  }
  if (action != RowAction::kRead && action != RowAction::kCreate && action != RowAction::kUpdate)
    return RowAction::kNone;
  if (!parts.has_row || MayNeedRespelling(text, placeholder, piece.rows())) return RowAction::kNone;
  if (parts.before == "null") return action;
  return rows.Append(parts.before, piece.partial()) && piece.DropPartialRowOfSameKey() ? action : RowAction::kNone;
}

// "op" comes last, so the row in "after" is appended on trust. Unless all is inlined and `value` stays in
// registers, GCC copies each field through memory, at a tenth of all the time that changes take.
[[gnu::flatten]] bool QuickDebezium::Split(std::string_view text, JsonRowParser& rows, PieceBuilder& piece,
                                           Parts& parts) {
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
    if (key == "after" && !parts.has_after) {
      parts.has_after = true;
      parts.has_row = token != "null";
      simdjson::ondemand::value copy = value;
      if (parts.has_row && !rows.AppendObject(copy, text.contains('\\'), piece.rows())) return false;
    } else if (key == "before" && parts.before.empty()) {
      parts.before = token;
      if (token != "null" && value.raw_json().get(parts.before) != simdjson::SUCCESS) return false;
    } else if (key == "op" && parts.op.empty()) {
      parts.op = token;
    } else if (key != "source" && key != "ts_ms" && key != "transaction" && key != "ts_us" && key != "ts_ns") {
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
