#include "cli/command.h"
#include "cli/describe_health.h"
#include "cli/print.h"
#include "cli/summary_number.h"
#include "data/output/text_table.h"
#include "spec/ddl.h"
#include "table/commit/carried_progress.h"
#include "table/watermark.h"

namespace calve {
namespace {

struct DescribeFlags {
  std::string table;
  OutputForm form = OutputForm::kTable;
};

ResultRow TableFacts(const Table& table) {
  const TableMetadata& metadata = table.metadata();
  std::vector<std::string> key;
  for (const FieldId id : metadata.schema().identifier_field_ids) key.push_back(metadata.schema().NameOf(id));
  const Snapshot* head = metadata.Head();
  const auto total = [&](std::string_view name) { return head != nullptr ? SummaryNumber(*head, name) : ResultRow(0); };
  const std::optional<Watermark> watermark = FindWatermark(metadata, head);
  return {{"table", table.Label()},
          {"uuid", metadata.uuid},
          {"format_version", metadata.format_version},
          {"location", metadata.location},
          {"metadata_location", table.version().metadata_location},
          {"updated_at", TimeText(metadata.last_updated_ms)},
          {"partitioning", DescribePartitioning(metadata.spec(), metadata.schema())},
          {"key", key},
          {"snapshot_id", head != nullptr ? ResultRow(head->id) : ResultRow()},
          {"snapshots", metadata.snapshots.size()},
          {"total_records", total("total-records")},
          {"data_files", total("total-data-files")},
          {"delete_files", total("total-delete-files")},
          {"total_bytes", total("total-files-size")},
          {"watermark", watermark ? ResultRow(watermark->TimeText()) : ResultRow()}};
}

std::vector<ResultRow> ColumnRows(const Schema& schema) {
  std::vector<ResultRow> rows;
  rows.reserve(schema.fields.size());
  for (const Field& field : schema.fields) {
    rows.push_back({{"id", field.id},
                    {"name", field.name},
                    {"type", ToString(field.type)},
                    {"required", field.required},
                    {"doc", field.doc.empty() ? ResultRow() : ResultRow(field.doc)}});
  }
  return rows;
}

void RunDescribe(const Context& context, const DescribeFlags& flags) {
  const Table table = context.OpenTable(flags.table);
  ResultRow facts = TableFacts(table);
  const std::vector<ResultRow> columns = ColumnRows(table.metadata().schema());
  Properties properties = Redacted(table.metadata().properties);
  std::erase_if(properties, [](const auto& entry) {
    return entry.first.starts_with(kProgressKey) || entry.first.starts_with(kWatermarkKey);
  });
  const ResultRow health = DescribeHealth(table);
  if (flags.form == OutputForm::kJson) {
    facts.update(health);
    facts["columns"] = columns;
    facts["properties"] = properties;
    PrintRows(flags.form, {}, std::vector<ResultRow>(1, facts));
    return;
  }
  for (const auto& [name, value] : facts.items()) {
    const std::string text = CellText(value);
    if (!text.empty()) Print(Format("{:<19}{}\n", name, Printable(text)));
  }
  Print("\n");
  PrintRows(flags.form, {"id", "name", "type", "required", "doc"}, columns);
  PrintHealth(health);
  if (properties.empty()) return;
  std::vector<ResultRow> rows;
  rows.reserve(properties.size());
  for (const auto& [key, value] : properties) rows.push_back({{"property", key}, {"value", value}});
  Print("\n");
  PrintRows(flags.form, {"property", "value"}, rows);
}

}  // namespace

void AddDescribeCommand(CLI::App& program, Context& context) {
  CLI::App& command = AddCommand(program, "describe", "Show a table's columns, partitioning, health and properties",
                                 {"calve describe demo.events", "calve describe warehouse/demo/events --output json"});
  const auto flags = std::make_shared<DescribeFlags>();
  AddTableOrPath(command, flags->table);
  AddOutputFlag(command, flags->form);
  command.callback([flags, &context] { RunDescribe(context, *flags); });
}

}  // namespace calve
