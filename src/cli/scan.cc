#include "table/scan.h"

#include <limits>

#include "base/error.h"
#include "base/iso8601.h"
#include "cli/command.h"
#include "cli/print.h"
#include "table/inspect/metadata_scan.h"

namespace calve {
namespace {

struct ScanFlags {
  std::string table;
  ScanOptions options;
  bool count = false;
  bool explain = false;
  OutputForm form = OutputForm::kTable;
};

// An ISO 8601 time, in UTC unless it has a zone, or milliseconds since 1970.
int64_t ParseAsOf(const std::string& text) {
  if (const std::optional<DateTime> time = ParseDateTime(text))
    return (time->seconds * 1000) + (time->nanos / 1'000'000);
  const std::optional<int64_t> millis = ParseInteger(text);
  if (!millis) {
    Fail(ErrorKind::kUsage, "--as-of takes a time such as 2026-01-31T12:00:00Z or milliseconds since 1970, not {}",
         Quote(text));
  }
  return *millis;
}

void PrintScanReport(const Scan& scan, OutputForm form) {
  const ScanReport report = scan.Explain();
  std::vector<ResultRow> levels;
  int64_t left = 0;
  const auto level = [&](std::string_view unit, std::string_view by, int64_t of, int64_t skipped) {
    left = of - skipped;
    levels.push_back({{"unit", unit}, {"skipped_by", by}, {"considered", of}, {"skipped", skipped}, {"kept", left}});
  };
  level("manifests", "manifest list", report.plan.manifests, report.plan.manifests_skipped);
  level("files", "manifest list", report.plan.files, report.plan.files_skipped_with_manifest);
  level("files", "partition", left, report.plan.files_skipped_by_partition);
  level("files", "metrics", left, report.plan.files_skipped_by_metrics);
  level("row groups", "statistics", report.groups, report.groups_skipped_by_statistics);
  level("row groups", "bloom filter", left, report.groups_skipped_by_bloom_filter);
  level("rows", "page index", report.rows_read + report.rows_skipped_by_page_index, report.rows_skipped_by_page_index);
  level("rows", "deletes, filter and limit", left, left - report.rows);
  if (form == OutputForm::kTable) {
    PrintRows(form, {"snapshot", "delete_files", "filter"},
              {{{"snapshot", scan.snapshot() != nullptr ? ResultRow(scan.snapshot()->id) : ResultRow()},
                {"delete_files", report.plan.delete_files},
                {"filter", scan.filter_text()}}});
    Print("\n");
  }
  PrintRows(form, {"unit", "skipped_by", "considered", "skipped", "kept"}, levels);
}

void PrintScanResult(const auto& scan, const ScanFlags& flags) {
  if (flags.count) {
    Print(Format("{}\n", scan.Count()));
    return;
  }
  const std::unique_ptr<RowWriter> writer = PrintBatches(flags.form, scan.schema());
  scan.Read([&](const Batch& batch) { writer->Write(batch); });
  writer->Finish();
}

// The table, and the metadata table if NAMESPACE.NAME.files or PATH#files names one and no real table.
std::pair<Table, std::string> OpenScanTarget(const Context& context, const std::string& text) try {
  return {context.OpenTable(text), ""};
} catch (const Error& error) {
  const size_t cut = text.find_last_of(".#");
  const bool has_table_part = cut != std::string::npos && (text[cut] == '#' || text.find('.') < cut);
  if (error.kind() != ErrorKind::kNotFound || !has_table_part || !IsMetadataTableName(text.substr(cut + 1))) throw;
  return {context.OpenTable(text.substr(0, cut)), text.substr(cut + 1)};
}

void RunScan(const Context& context, const ScanFlags& flags) {
  if (flags.count && (flags.form == OutputForm::kParquet || flags.form == OutputForm::kArrow)) {
    Fail(ErrorKind::kUsage, "--count prints one number and has no binary form. Leave out --output");
  }
  if (flags.explain && flags.form != OutputForm::kTable && flags.form != OutputForm::kJson) {
    Fail(ErrorKind::kUsage, "--explain takes --output table or json");
  }
  const auto [table, metadata_table] = OpenScanTarget(context, flags.table);
  if (!metadata_table.empty()) {
    if (flags.explain) Fail(ErrorKind::kUsage, "a metadata table has no plan to explain. Leave out --explain");
    PrintScanResult(MetadataScan(table, metadata_table, flags.options), flags);
  } else if (flags.explain) {
    PrintScanReport(Scan(table, flags.options), flags.form);
  } else {
    PrintScanResult(Scan(table, flags.options), flags);
  }
}

}  // namespace

void AddScanCommand(CLI::App& program, Context& context) {
  CLI::App& command =
      AddCommand(program, "scan", "Print a table's rows",
                 {"calve scan demo.events --columns event_id,ts --limit 10", "calve scan demo.events --count",
                  "calve scan demo.events --where \"event_id > 50 AND ts >= '2026-01-01'\" --explain",
                  "calve scan demo.events --as-of 2026-01-31T12:00:00Z",
                  "calve scan demo.events.files --columns file_path,record_count",
                  "calve scan warehouse/demo/events --output parquet > events.parquet"});
  const auto flags = std::make_shared<ScanFlags>();
  AddTableOrPath(command, flags->table);
  command
      .add_option_function<std::string>(
          "--columns", [flags](const std::string& names) { flags->options.columns = Split(names, ','); },
          "Only these columns, in this order")
      ->type_name("A,B");
  AddNumberFlag(
      command, "--limit", 0, std::numeric_limits<int64_t>::max(),
      [flags](int64_t rows) { flags->options.limit = rows; }, "At most this many rows");
  command.add_flag("--count", flags->count, "Print only the number of rows");
  command
      .add_option_function<std::string>(
          "--where", [flags](const std::string& text) { flags->options.where = text; },
          "Only the rows for which this SQL predicate is true")
      ->type_name("PREDICATE");
  AddNumberFlag(
      command, "--snapshot", std::numeric_limits<int64_t>::min(), std::numeric_limits<int64_t>::max(),
      [flags](int64_t id) { flags->options.at.snapshot_id = id; }, "Read this snapshot")
      ->type_name("ID");
  command
      .add_option_function<std::string>(
          "--ref", [flags](const std::string& name) { flags->options.at.ref = name; }, "Read this branch or tag")
      ->type_name("NAME");
  command
      .add_option_function<std::string>(
          "--as-of", [flags](const std::string& time) { flags->options.at.as_of_ms = ParseAsOf(time); },
          "Read the table as it was at this time (UTC unless it has a zone)")
      ->type_name("TIME");
  command.add_flag("--explain", flags->explain, "Print what each level of the scan skips, instead of the rows");
  AddOutputFlag(command, flags->form, {"table", "json", "csv", "parquet", "arrow"});
  command.callback([flags, &context] { RunScan(context, *flags); });
}

}  // namespace calve
