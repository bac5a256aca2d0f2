#include "stream/cdc/envelope.h"

#include <algorithm>
#include <initializer_list>

namespace calve {
namespace {

bool IsOneOf(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::contains(words, word);
}

const Datum* MemberOfKind(const Datum& object, std::string_view key, DatumKind kind) {
  const Datum* member = object.Find(key);
  return member != nullptr && member->value.kind == kind ? member : nullptr;
}

bool HasMembers(const Datum& object, std::initializer_list<std::string_view> keys) {
  return std::ranges::all_of(keys, [&](std::string_view key) { return object.Find(key) != nullptr; });
}

bool HasOnlyMembers(const Datum& object, std::initializer_list<std::string_view> keys) {
  return std::ranges::all_of(object.items, [&](const Datum& item) { return IsOneOf(item.key, keys); });
}

bool IsRowOrNull(const Datum& record, std::string_view key) {
  return MemberOfKind(record, key, DatumKind::kObject) != nullptr ||
         MemberOfKind(record, key, DatumKind::kNull) != nullptr;
}

bool NamesConnector(const Datum& record) {
  const Datum* source = record.Find("source");
  return source != nullptr && MemberOfKind(*source, "connector", DatumKind::kString) != nullptr;
}

bool IsHeartbeat(const Datum& record) {
  return HasMembers(record, {"ts_ms"}) && HasOnlyMembers(record, {"ts_ms", "ts_us", "ts_ns"});
}

bool IsTransactionMark(const Datum& record) {
  return IsOneOf(record.TextOf("status"), {"BEGIN", "END"}) && HasMembers(record, {"id"}) &&
         HasOnlyMembers(record, {"status", "id", "event_count", "data_collections", "ts_ms", "ts_us", "ts_ns"});
}

bool IsSchemaChange(const Datum& record) {
  return HasMembers(record, {"source", "ddl"}) || HasMembers(record, {"source", "tableChanges"});
}

bool IsDebezium(const Datum& record, std::string_view type_name, const ColumnsView& table) {
  const std::string_view op = record.TextOf("op");
  if (record.Find("op") == nullptr) {
    const bool is_ours = table.keying.enveloped || type_name.starts_with("io.debezium.connector.");
    if (IsHeartbeat(record)) return is_ours;
    if (IsTransactionMark(record)) {
      return is_ours || (HasMembers(record, {"event_count", "data_collections"}) && table.columns.size() == 1);
    }
    return IsSchemaChange(record) && NamesConnector(record);
  }
  const bool has_rows = IsRowOrNull(record, "before") && IsRowOrNull(record, "after");
  if (NamesConnector(record)) return has_rows || HasMembers(record, {"after"}) || IsOneOf(op, {"t", "m", "d"});
  return has_rows && (table.keying.enveloped || IsOneOf(op, {"r", "c", "u", "d"})) &&
         HasOnlyMembers(record, {"before", "after", "op", "source", "transaction", "ts_ms", "ts_us", "ts_ns"});
}

bool IsMaxwellNotice(std::string_view type) {
  return IsOneOf(type, {"bootstrap-start", "bootstrap-complete", "heartbeat", "database-create", "database-alter",
                        "database-drop", "table-create", "table-alter", "table-drop"});
}

bool IsMaxwell(const Datum& record, bool is_expected) {
  if (!HasMembers(record, {"database", "type", "ts"})) return false;
  const std::string_view type = record.TextOf("type");
  if (IsMaxwellNotice(type) && HasMembers(record, {"sql"})) return true;
  return HasMembers(record, {"table"}) && MemberOfKind(record, "data", DatumKind::kObject) != nullptr &&
         (is_expected || IsMaxwellNotice(type) || IsOneOf(type, {"insert", "update", "delete", "bootstrap-insert"}));
}

Verdict RefuseOperation(const Datum& record, std::string_view format, std::string_view member) {
  if (record.Find(member) == nullptr) return Refuse("it is no {} envelope: it lacks {}", format, Quote(member));
  return Refuse("{} is no operation of {}", Quote(record.TextOf(member)), format);
}

std::span<const Datum> RowAt(const Datum& record, std::string_view key) {
  const Datum* row = MemberOfKind(record, key, DatumKind::kObject);
  return {row, row != nullptr ? 1U : 0U};
}

Verdict ReadDebezium(const Datum& record, Envelope& out) {
  const std::string_view op = record.TextOf("op");
  if (op == "m") return std::nullopt;
  if (record.Find("op") == nullptr && (IsHeartbeat(record) || IsTransactionMark(record) || IsSchemaChange(record))) {
    return std::nullopt;
  }
  if (!IsOneOf(op, {"r", "c", "u", "d", "t"})) return RefuseOperation(record, "Debezium", "op");
  out.action = static_cast<RowAction>(op.front());
  if (out.action == RowAction::kTruncate) return std::nullopt;
  out.rows = RowAt(record, out.action == RowAction::kDelete ? "before" : "after");
  if (out.action == RowAction::kUpdate) out.old_rows = RowAt(record, "before");
  if (!out.rows.empty()) return std::nullopt;
  if (out.action != RowAction::kDelete) return Refuse(R"(the operation {} needs an object in "after")", Quote(op));
  static const Datum kNoRow;
  out.rows = {&kNoRow, 1};
  return std::nullopt;
}

Verdict ReadCanal(const Datum& record, Envelope& out) {
  const std::string_view type = record.TextOf("type");
  if (type == "TRUNCATE") out.action = RowAction::kTruncate;
  if (type == "INSERT") out.action = RowAction::kCreate;
  if (type == "INIT") out.action = RowAction::kRead;
  if (type == "UPDATE") out.action = RowAction::kUpdate;
  if (type == "DELETE") out.action = RowAction::kDelete;
  out.source_table.append(record.TextOf("database")).append(".").append(record.TextOf("table"));
  if (out.action == RowAction::kTruncate) return std::nullopt;
  if (out.action == RowAction::kNone) {
    const bool has_no_row = record.TextOf("isDdl") == "true" ||
                            IsOneOf(type, {"CREATE", "ALTER", "ERASE", "QUERY", "RENAME", "CINDEX", "DINDEX", "GTID",
                                           "XACOMMIT", "XAROLLBACK", "MHEARTBEAT", "TIDB_WATERMARK"});
    return has_no_row ? std::nullopt : RefuseOperation(record, "Canal", "type");
  }
  const Datum* rows = MemberOfKind(record, "data", DatumKind::kArray);
  const auto is_object = [](const Datum& row) { return row.value.kind == DatumKind::kObject; };
  if (rows == nullptr || !std::ranges::all_of(rows->items, is_object)) {
    return Refuse(R"(the operation {} needs an array of objects in "data")", Quote(type));
  }
  out.rows = rows->items;
  out.mysql_types = MemberOfKind(record, "mysqlType", DatumKind::kObject);
  out.key_names = MemberOfKind(record, "pkNames", DatumKind::kArray);
  const Datum* old_rows = MemberOfKind(record, "old", DatumKind::kArray);
  if (old_rows == nullptr || old_rows->items.empty() || out.action != RowAction::kUpdate) return std::nullopt;
  out.old_rows = old_rows->items;
  if (out.old_rows.size() == out.rows.size()) return std::nullopt;
  return Refuse(R"("data" has {}, but "old" has {})", Plural(std::ssize(out.rows), "row"), out.old_rows.size());
}

Verdict ReadMaxwell(const Datum& record, Envelope& out) {
  const std::string_view type = record.TextOf("type");
  if (IsMaxwellNotice(type)) return std::nullopt;
  if (type == "insert") out.action = RowAction::kCreate;
  if (type == "bootstrap-insert") out.action = RowAction::kRead;
  if (type == "update") out.action = RowAction::kUpdate;
  if (type == "delete") out.action = RowAction::kDelete;
  if (out.action == RowAction::kNone) return RefuseOperation(record, "Maxwell", "type");
  out.rows = RowAt(record, "data");
  if (out.action == RowAction::kUpdate) out.old_rows = RowAt(record, "old");
  out.key_names = MemberOfKind(record, "primary_key_columns", DatumKind::kArray);
  return out.rows.empty() ? Refuse(R"(the operation {} needs an object in "data")", Quote(type)) : std::nullopt;
}

}  // namespace

FormatKind DetectEnvelope(const Datum& record, std::string_view type_name, const ColumnsView& table) {
  if (record.value.kind != DatumKind::kObject) return FormatKind::kJson;
  if (IsDebezium(record, type_name, table) && !table.KeepsAsColumns({"op", "after"}) &&
      !table.KeepsAsColumns({"source", "ddl"})) {
    return FormatKind::kDebezium;
  }
  if (MemberOfKind(record, "isDdl", DatumKind::kBoolean) != nullptr &&
      HasMembers(record, {"type", "database", "table"}) && !table.KeepsAsColumns({"isDdl"})) {
    return FormatKind::kCanal;
  }
  const bool is_maxwell = IsMaxwell(record, table.keying.enveloped);
  return is_maxwell && !table.KeepsAsColumns({"database", "type", "ts"}) ? FormatKind::kMaxwell : FormatKind::kJson;
}

Verdict ReadEnvelope(FormatKind format, const Datum& record, Envelope& out) {
  out = {};
  if (record.value.kind != DatumKind::kObject) return Refuse("an envelope must be an object");
  if (format == FormatKind::kDebezium) return ReadDebezium(record, out);
  return format == FormatKind::kCanal ? ReadCanal(record, out) : ReadMaxwell(record, out);
}

}  // namespace calve
