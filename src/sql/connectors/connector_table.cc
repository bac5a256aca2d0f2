#include "sql/connectors/connector_table.h"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "base/text.h"
#include "spec/ddl.h"
#include "sql/connectors/batch_query.h"
#include "sql/connectors/connector_options.h"
#include "stream/format/metadata_names.h"

namespace calve {
namespace {

// A key of METADATA FROM, and the name that --metadata has for it.
struct MetadataKey {
  std::string_view format;  // How its name begins. Empty for what every message has.
  std::string_view key;
  std::string_view name;
  std::string_view type;
  std::string_view formula = "{}";
};

constexpr std::string_view kFromMillis = "to_timestamp(0) + to_milliseconds({})";

constexpr auto kMetadataKeys = std::to_array<MetadataKey>({
    {"", "topic", "topic", "STRING"},
    {"", "partition", "partition", "INT"},
    {"", "offset", "offset", "BIGINT"},
    {"", "timestamp", "timestamp", "TIMESTAMPTZ"},
    {"", "key", "key", "STRING"},
    {"", "headers", "headers", "ARRAY<ROW<key STRING, value BINARY>>", "map_from_entries({})"},
    {"debezium", "ingestion-timestamp", "ts_ms", "BIGINT", kFromMillis},
    {"debezium", "source.timestamp", "source.ts_ms", "BIGINT", kFromMillis},
    {"debezium", "source.database", "source.db", "STRING"},
    {"debezium", "source.schema", "source.schema", "STRING"},
    {"debezium", "source.table", "source.table", "STRING"},
    {"canal", "database", "database", "STRING"},
    {"canal", "table", "table", "STRING"},
    {"canal", "ingestion-timestamp", "ts", "BIGINT", kFromMillis},
    {"canal", "event-timestamp", "es", "BIGINT", kFromMillis},
    {"maxwell", "database", "database", "STRING"},
    {"maxwell", "table", "table", "STRING"},
    {"maxwell", "ingestion-timestamp", "ts", "BIGINT", "to_timestamp({})"},
});

bool IsPhysical(const ColumnDefinition& column) { return !column.metadata_key && !column.expression; }

std::string AddMetadata(const CreateTableStatement& table, const ColumnDefinition& column, std::string_view format,
                        bool is_kafka, StreamSource& source) {
  std::vector<std::string> known;
  for (const MetadataKey& entry : kMetadataKeys) {
    if (entry.format.empty() ? !is_kafka : !format.starts_with(entry.format)) continue;
    const std::string& key =
        known.emplace_back(Format("{}{}", is_kafka && !entry.format.empty() ? "value." : "", entry.key));
    if (key != column.metadata_key) continue;
    const std::string name = MetadataColumn(entry.name);
    if (!std::ranges::contains(source.unsteady, name)) {
      if (std::ranges::contains(source.input.fields, name, &Field::name)) {
        table.source.FailAt(column.offset, Format("this metadata cannot stand beside a column named {}", Quote(name)));
      }
      source.options.format.metadata.emplace_back(entry.name);
      source.input.fields.push_back({.name = name, .type = ParseTypeName(entry.type)});
      source.unsteady.push_back(name);
    }
    return CastTo(Format(fmt::runtime(entry.formula), EngineName(name)), column.field.type);
  }
  table.source.FailAt(
      column.offset, Format("there is no metadata {} here. This table has: {}", Quote(column.metadata_key.value_or("")),
                            known.empty() ? "none" : Join(known, ", ")));
}

void AddPhysicalColumns(const CreateTableStatement& table, StreamSource& source) {
  std::set<std::string> names;
  for (const ColumnDefinition& column : table.columns) {
    const std::string& name = column.field.name;
    if (!names.insert(FoldName(name)).second) table.source.FailAt(column.offset, "the table has this column already");
    if (IsCalveColumn(name)) table.source.FailAt(column.offset, "names that begin with _calve_ are Calve's own");
    if (IsPhysical(column)) source.input.fields.push_back(column.field);
  }
  if (source.input.fields.empty()) table.source.FailAt(table.name_offset, "a connector table needs a physical column");
  for (const std::string& name : table.primary_key) {
    const auto field =
        std::ranges::find(source.input.fields, FoldName(name), [](const Field& f) { return FoldName(f.name); });
    if (field == source.input.fields.end()) {
      table.source.FailAt(table.name_offset, Format("the key's column {} is no physical column", Quote(name)));
    }
    field->required = true;
    source.key.push_back(field->name);
  }
}

void ReadUpsertOptions(OptionReader& options, const std::string& format, StreamSource& source) {
  if (source.key.empty()) options.FailAt("connector", "upsert-kafka needs a PRIMARY KEY");
  if (format != "json" && format != "avro-confluent") {
    options.FailAt("value.format", "the values of upsert-kafka can be json or avro-confluent");
  }
  options.Require("key.format");
  if (options.TakeChoice("key.format", {"json", "raw", "avro-confluent"}) == "avro-confluent") {
    source.registry.base_url = options.Require("key.avro-confluent.url");
  }
  options.TakeChoice("value.fields-include", {"ALL"});
  source.changelog = Changelog::kByKey;
}

// A removal may have no more than the key.
void AddRemovalColumn(StreamSource& source) {
  for (Field& field : source.input.fields) field.required = std::ranges::contains(source.key, field.name);
  source.input.fields.push_back({.name = std::string(kRemovalColumn), .type = Primitive(TypeId::kBoolean)});
  source.options.format.images = {.key = source.key};
}

// CREATE TABLE ... LIKE: the other's columns and options, with these laid over them.
void Inherit(const Scope& scope, CreateTableStatement& table) {
  const LikeClause like = table.like.value();
  std::vector<ColumnDefinition> columns;
  std::vector<std::string> key;
  if (const auto other = FindConnectorTable(scope, like.name)) {
    columns = other->definition.columns;
    key = other->definition.primary_key;
    if (like.options) table.options.values.insert_range(other->definition.options.values);
  } else {
    const FullName name = scope.Resolve(like.name);
    const Table loaded = Table::Load(scope.CatalogNamed(name.catalog).catalog, name.table, scope.runtime);
    const Schema& schema = loaded.metadata().schema();
    for (const Field& field : schema.fields) columns.push_back({.field = field});
    key = schema.IdentifierNames();
  }
  std::erase_if(columns, [&](const ColumnDefinition& column) {
    return (column.expression && !like.generated) || (column.metadata_key && !like.metadata);
  });
  for (ColumnDefinition& column : columns) column.offset = like.offset;
  table.columns.insert_range(table.columns.begin(), columns);
  if (table.primary_key.empty() && like.constraints) table.primary_key = key;
}

// A computed column has the type that the engine gives it.
Schema DescribeColumns(const Scope& scope, const ConnectorTable& table) {
  const CreateTableStatement& definition = table.definition;
  Schema schema;
  for (const ColumnDefinition& column : definition.columns)
    schema.fields.push_back({.name = column.field.name, .type = column.field.type, .doc = column.field.doc});
  if (!std::ranges::all_of(definition.columns, IsPhysical)) {
    BatchQuery engine(scope);
    engine.Declare(kStreamInput, table.stream.input);
    for (size_t at = 0; at < schema.fields.size(); ++at) {
      if (IsPhysical(definition.columns[at])) continue;
      StreamSource part = table.stream;  // Computed columns may use those before them.
      part.names.resize(at + 1);
      try {
        const Schema columns = engine.Describe(Format("SELECT {} FROM {}", part.SelectList(), kStreamInput));
        if (definition.columns[at].expression) schema.fields[at].type = columns.fields.back().type;
      } catch (const Error& error) {
        definition.source.FailAt(definition.columns[at].offset, error.what());
      }
    }
  }
  AssignFreshIds(schema.fields, 0);
  return schema;
}

}  // namespace

OptionReader ConnectorTable::Options() const {
  OptionReader options(source, definition.name_offset);
  options.Add(source, definition.options);
  return options;
}

std::shared_ptr<const ConnectorTable> FindConnectorTable(const Scope& scope, const std::vector<std::string>& name) {
  for (const auto& [known, table] : scope.connector_tables) {
    if (name.size() == 1 && FoldName(known) == FoldName(name.front())) return table;
  }
  return nullptr;
}

StreamSource MakeStreamSource(const Scope& scope, const ConnectorTable& table, OptionReader options) {
  const CreateTableStatement& definition = table.definition;
  const std::string connector = options.TakeChoice("connector", {"kafka", "upsert-kafka", "filesystem"}).value_or("");
  const bool is_kafka = connector != "filesystem";
  StreamSource source{.label = table.name};
  AddPhysicalColumns(definition, source);
  is_kafka ? ReadKafkaOptions(scope, options, source) : ReadFileOptions(options, source);
  const std::string format = ReadFormatOptions(options, is_kafka, source);
  if (connector == "upsert-kafka") ReadUpsertOptions(options, format, source);
  options.Finish(Format("the {} connector", connector));

  std::vector<std::string>& positional = source.options.format.positional_names.emplace_back();
  for (const Field& field : source.input.fields) {
    if (!std::ranges::contains(definition.partitioning, field.name, &PartitionTerm::column))
      positional.push_back(field.name);
  }
  for (const ColumnDefinition& column : definition.columns) {
    source.names.push_back(column.field.name);
    source.formulas.push_back(column.expression     ? Format("({}\n)", ToEngineDialect(*column.expression, scope).text)
                              : column.metadata_key ? AddMetadata(definition, column, format, is_kafka, source)
                                                    : EngineName(column.field.name));
  }
  if (source.changelog != Changelog::kNever) AddRemovalColumn(source);
  AssignFreshIds(source.input.fields, 0);
  return source;
}

bool RunConnectorStatement(const StatementRun& run) {
  std::optional<CreateTableStatement> definition = ParseCreateTable(run.statement);
  if (!definition) return false;
  const bool is_like_one =
      definition->like && definition->like->options && FindConnectorTable(run.scope, definition->like->name);
  if (!is_like_one &&
      (!definition->is_connector_table() || GetString(definition->options.values, "connector") == "iceberg")) {
    return false;
  }
  const auto fail = [&](std::string_view problem) { run.statement.FailAt(definition->name_offset, problem); };
  if (definition->name.size() > 1) fail("a connector table is in no catalog, so its name has one part");
  if (definition->query) fail("a connector table cannot be made from a query");
  if (run.scope.temporaries.contains(FoldName(definition->name.front())))
    fail("a temporary table or view has this name");
  const auto existing = FindConnectorTable(run.scope, definition->name);
  if (existing && definition->if_not_exists) return true;
  if (existing && !definition->or_replace) fail("there is a connector table of this name already");
  if (definition->like) Inherit(run.scope, *definition);

  const auto table = std::make_shared<ConnectorTable>(
      ConnectorTable{.name = definition->name.front(), .source = run.statement, .definition = *definition});
  table->stream = MakeStreamSource(run.scope, *table, table->Options());
  table->schema = DescribeColumns(run.scope, *table);
  if (definition->watermark && table->schema.FindField(definition->watermark->column) == nullptr) {
    run.statement.FailAt(definition->watermark->offset, "the table has no such column for its watermark");
  }
  if (existing) run.scope.connector_tables.erase(existing->name);
  run.scope.connector_tables[table->name] = table;
  return true;
}

}  // namespace calve
