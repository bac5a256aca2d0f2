#include <arrow/c/bridge.h>

#include <ranges>

#include "api/state.h"
#include "cli/ingest/ingest_flags.h"
#include "data/arrow_status.h"
#include "data/foreign/foreign_schema.h"
#include "table/change/table_outline.h"
#include "table/commit/carried_progress.h"
#include "table/drop.h"

namespace calve::api {
namespace {

CatalogConfig ConfigOf(const ConnectOptions& options, const CatalogChoice& choice) {
  if (options.properties.empty()) return ResolveCatalog(choice);
  CatalogConfig config{.name = options.catalog.value_or("default"),
                       .properties = {options.properties.begin(), options.properties.end()}};
  if (options.warehouse) config.properties["warehouse"] = *options.warehouse;
  return config;
}

// `columns` is told whether the table can hold nanoseconds.
Table NewTable(const std::shared_ptr<CatalogState>& state, const std::string& name, const TableOptions& options,
               const std::function<Schema(TimeUnits)>& columns) {
  const Context& context = state->context;
  TableOutline outline{.key = options.key, .properties = PropertiesToStore(options.properties)};
  ApplyCatalogDefaults(context.Config().properties, outline.properties);
  const bool has_nanos = ParseInteger(GetString(outline.properties, "format-version")) >= 3;
  outline.schema = columns(has_nanos ? TimeUnits::kAsDeclared : TimeUnits::kAsNeeded);
  if (!options.partition_by.empty()) outline.partitioning = ParsePartitionTerms(options.partition_by);
  for (const auto& [key, value] : outline.properties) {
    if (key.starts_with(kProgressKey))
      Fail(ErrorKind::kUsage, "the property {} records streams' positions", Quote(key));
  }
  const Change create = CreateTable(BindOutline(std::move(outline)));
  calve::Table table = calve::Table::LoadOrPlan(context.OpenCatalog(), ParseTableName(name), context.MakeRuntime());
  Commit(table, create);
  return Table(std::make_shared<TableState>(state, std::move(table)));
}

}  // namespace

Catalog::Catalog(const ConnectOptions& options) : state_(std::make_shared<CatalogState>()) {
  if (options.threads < 0 || options.threads > 1024) Fail(ErrorKind::kUsage, "threads must be from 0 to 1024");
  if (options.memory_limit < (1 << 20)) Fail(ErrorKind::kUsage, "memory_limit is in bytes, and must be 1 MiB or more");
  Context& context = state_->context;
  context.choice = {.warehouse = options.warehouse, .catalog = options.catalog, .config = options.config};
  context.threads = options.threads;
  context.resolved = ConfigOf(options, context.choice);
  context.opened = context.OpenCatalog();
  state_->memory_limit = options.memory_limit;
  state_->check_interrupt = options.check_interrupt;
}

std::string Catalog::Describe() const { return state_->context.opened->Describe(); }

std::vector<std::string> Catalog::ListNamespaces(const std::string& parent) const {
  const auto spaces = state_->context.opened->ListNamespaces(parent.empty() ? Namespace() : ParseNamespace(parent));
  return std::ranges::to<std::vector>(std::views::transform(spaces, NamespaceToString));
}

std::vector<std::string> Catalog::ListTables(const std::string& space) const {
  const auto tables = state_->context.opened->ListTables(ParseNamespace(space));
  return std::ranges::to<std::vector>(std::views::transform(tables, [](const auto& name) { return ToString(name); }));
}

Table Catalog::OpenTable(const std::string& name) const {
  return Table(std::make_shared<TableState>(state_, state_->context.OpenTable(name)));
}

Table Catalog::CreateTable(const std::string& name, const std::string& columns, const TableOptions& options) const {
  return NewTable(state_, name, options, [&](TimeUnits) { return Schema{.fields = ParseColumnList(columns).fields}; });
}

Table Catalog::CreateTable(const std::string& name, ArrowSchema* schema, const TableOptions& options) const {
  const std::shared_ptr<arrow::Schema> foreign = Unwrap(arrow::ImportSchema(schema));
  return NewTable(state_, name, options, [&](TimeUnits units) { return SchemaOfForeign(*foreign, units); });
}

void Catalog::DropTable(const std::string& name, bool purge) const {
  calve::DropTable(*state_->context.opened, ParseTableName(name), purge);
}

IngestResult Catalog::Ingest(const std::vector<std::string>& sources, const std::string& table, const Flags& flags,
                             const std::function<bool()>& is_enough) const {
  IngestFlags parsed{.words = sources, .options = {.memory_limit = state_->memory_limit}};
  parsed.words.push_back(table);
  CLI::App command("", "ingest");
  AddIngestFlags(command, parsed);
  ParseFlags(command, flags);
  const IngestOptions options = OptionsFrom(parsed);

  IngestMonitor monitor;
  const auto check = [&] {
    if (state_->check_interrupt) state_->check_interrupt();
    if (is_enough && is_enough()) monitor.stop = true;
  };
  bool finished = false;
  Interrupts(check).Run(monitor.stop, [&] { finished = RunIngest(state_->context, parsed, options, monitor); });
  return {.records = monitor.Total(&IngestMonitor::records),
          .bad_records = monitor.Total(&IngestMonitor::bad_records),
          .commits = monitor.Total(&IngestMonitor::commits),
          .keyed = {.inserted = monitor.Total(&IngestMonitor::inserted),
                    .updated = monitor.Total(&IngestMonitor::updated),
                    .deleted = monitor.Total(&IngestMonitor::deleted)},
          .finished = finished};
}

}  // namespace calve::api
