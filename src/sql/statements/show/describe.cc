#include "sql/statements/show/describe.h"

#include <algorithm>

#include "spec/ddl.h"
#include "sql/dialect/rewriter.h"
#include "sql/statements/catalog_options.h"
#include "sql/statements/define_table.h"
#include "sql/statements/handlers.h"
#include "sql/statements/show/definitions.h"
#include "sql/statements/show/listing.h"

namespace calve {
namespace {

// What a name means to DESCRIBE: a table, a view, or neither but something that the engine can read.
struct Described {
  Schema schema;
  std::optional<Table> table;
  std::optional<StoredView> view;
};

Described LookUpDescribed(const StatementRun& run, const WrittenName& name) {
  Described found;
  if (!IsTemporaryName(run.scope, name.parts)) {
    const FullName full = run.scope.Resolve(name.parts);
    found.table = run.scope.transaction.Find(run.scope, full);
    if (found.table) return {.schema = found.table->metadata().schema(), .table = found.table};
    found.view = FindView(run.scope, full);
    if (found.view) return {.schema = found.view->metadata->schema(), .view = found.view};
  }
  std::vector<std::string> parts;
  parts.reserve(name.parts.size());
  for (const std::string& part : name.parts) parts.push_back(EngineName(part));
  EngineText query = ToEngineDialect({.text = "SELECT * FROM " + Join(parts, ".")}, run.scope);
  query.source = run.statement;
  query.source_offsets.assign(query.source_offsets.size(), name.offset);
  return {.schema = run.engine().Describe(query)};
}

Listing ListColumns(const Schema& schema, const NamePattern& pattern) {
  Listing listing({"name", "type", "null", "key", "default", "comment"}, {"null", "key"});
  for (const Field& field : schema.fields) {
    if (!pattern.Matches(field.name)) continue;
    listing.Add({field.name, TypeToSql(field.type), !field.required,
                 std::ranges::contains(schema.identifier_field_ids, field.id),
                 IsNull(field.write_default) ? Value() : LiteralToSql(field.type, field.write_default),
                 NullIfEmpty(field.doc)});
  }
  return listing;
}

// As in Spark, these follow the columns.
void AddDetails(const Described& described, Listing& listing) {
  const auto add = [&](const std::string& name, const std::string& value) {
    if (!value.empty()) listing.Add({"# " + name, value, {}, {}, {}, {}});
  };
  Properties properties;
  if (described.table) {
    const TableMetadata& table = described.table->metadata();
    add("partitioned by", DescribePartitioning(table.spec(), table.schema()));
    add("ordered by", SortOrderToSql(table));
    add("format version", std::to_string(table.format_version));
    add("location", table.location);
    add("snapshot", table.Head() != nullptr ? std::to_string(table.Head()->id) : "");
    properties = table.properties;
  } else if (described.view) {
    const ViewMetadata& view = *described.view->metadata;
    add("query", QueryOfView(view).sql);
    add("dialect", QueryOfView(view).dialect);
    add("location", view.location);
    properties = view.properties;
  }
  for (const auto& [key, value] : ShownProperties(properties)) {
    if (!IsPropertyOfContents(key)) add(key, value);
  }
}

void ListDetails(const StatementRun& run, const Properties& first, const Properties& properties) {
  Listing listing({"key", "value"});
  for (const auto& [key, value] : first) listing.Add({key, value});
  for (const auto& [key, value] : Redacted(properties)) listing.Add({key, value});
  listing.Send(run.sink);
}

}  // namespace

// SQL's % and _, and Spark's * and |.
bool NamePattern::Matches(const std::string& name) const {
  const std::string subject = ignores_case ? FoldName(name) : name;
  const auto fits = [&](const std::string& pattern) {
    std::vector<bool> reached(subject.size() + 1);  // The lengths that the pattern so far can match.
    reached[0] = true;
    for (const char c : pattern) {
      std::vector<bool> next(reached.size());
      for (size_t i = 0; i < reached.size(); ++i) {
        const bool continues = i > 0 && (subject[i - 1] & 0xC0) == 0x80;
        if (c == '%' || c == '*') {
          next[i] = reached[i] || (i > 0 && next[i - 1]);
        } else if (i > 0) {
          next[i] = c == '_' ? (continues ? next[i - 1] : reached[i - 1]) : reached[i - 1] && subject[i - 1] == c;
        }
      }
      reached = std::move(next);
    }
    return static_cast<bool>(reached.back());
  };
  return std::ranges::any_of(Split(ignores_case ? FoldName(text) : text, '|'), fits) != is_negated;
}

void ShowColumns(const StatementRun& run, const WrittenName& name, const NamePattern& pattern) {
  ListColumns(LookUpDescribed(run, name).schema, pattern).Send(run.sink);
}

bool RunDescribe(const StatementRun& run) {
  SqlTokens tokens = TokensOf(run.statement);
  if (!tokens.TakeIf("DESCRIBE") && !tokens.TakeIf("DESC")) return false;
  const auto take_word = [&](std::string_view words) {
    return IsAmong(tokens.Peek(), words) && tokens.Peek(1).is_name() && tokens.Take().is_name();
  };
  if (tokens.Peek().kind == SqlToken::Kind::kString) return false;
  if (take_word(" QUERY ") || IsAmong(tokens.Peek(), " SELECT WITH FROM VALUES ( ")) {
    const EngineText query = ToEngineDialect(run.statement.Slice(tokens.Peek().offset), run.scope);
    ListColumns(run.engine().Describe(query), {}).Send(run.sink);
    return true;
  }
  if (tokens.Peek().Is("PIVOT")) return false;
  const bool is_catalog = take_word(" CATALOG ");
  const bool is_database = !is_catalog && take_word(" DATABASE NAMESPACE SCHEMA ");
  if (!is_catalog && !is_database) take_word(" TABLE VIEW ");
  const bool is_extended = take_word(" EXTENDED FORMATTED ");
  const WrittenName name = TakeWrittenName(tokens, "a name");
  tokens.ExpectEnd();
  if (is_catalog) {
    const std::string catalog = Join(name.parts, ".");
    ListDetails(run, {{"name", catalog}}, RequireCatalog(run.scope, catalog).config.properties);
  } else if (is_database) {
    const SpaceName space = RequireSpace(run, name);
    ListDetails(run, {{"catalog", space.catalog}, {"name", NamespaceToString(space.space)}},
                HasSpace(run.scope, space) ? CatalogOf(run.scope, space.catalog).NamespaceProperties(space.space)
                                           : Properties());
  } else {
    const Described described = LookUpDescribed(run, name);
    Listing listing = ListColumns(described.schema, {});
    if (is_extended) AddDetails(described, listing);
    listing.Send(run.sink);
  }
  return true;
}

}  // namespace calve
