// CREATE, ALTER and DROP VIEW, for the views of catalogs.
#include <algorithm>
#include <memory>
#include <set>
#include <utility>

#include "base/version.h"
#include "spec/view/view_metadata.h"
#include "sql/dialect/rewriter.h"
#include "sql/statements/handlers.h"
#include "sql/statements/objects.h"
#include "sql/text/spark_text.h"

namespace calve {
namespace {

struct ViewDraft {
  WrittenName name;
  std::vector<Field> columns;  // Names and comments.
  OptionList options;
  Statement query;
};

void TakeViewColumns(SqlTokens& tokens, std::vector<Field>& columns) {
  do {
    Field& column = columns.emplace_back(Field{.name = tokens.TakeName("a column name")});
    if (tokens.TakeIf("COMMENT")) column.doc = tokens.TakeString("a comment");
  } while (tokens.TakeIf(","));
  tokens.Expect(")");
}

Statement TakeViewQuery(const Statement& statement, SqlTokens& tokens) {
  tokens.Expect("AS");
  if (!IsAmong(tokens.Peek(), " SELECT WITH FROM VALUES TABLE PIVOT UNPIVOT ( ")) {
    tokens.FailAt(tokens.Peek(), "expected a query");
  }
  return statement.Slice(tokens.Peek().offset);
}

void RefuseTemporarySources(const Scope& scope, const Statement& query) {
  const Rewriter tokens(query, scope);
  std::set<std::string> own_names;  // From WITH.
  for (size_t i = 0; tokens.At(i).kind != SqlToken::Kind::kEnd; ++i) {
    const std::string& name = tokens.At(i).text;
    if (!tokens.At(i).is_name() || tokens.At(i + 1).Is(".")) continue;
    if (IsAmong(tokens.At(i - 1), " WITH RECURSIVE , ") && tokens.At(i + 1).Is("AS") && tokens.At(i + 2).Is("(")) {
      own_names.insert(FoldName(name));
    }
    if (!tokens.IsTablePlace(i) || own_names.contains(FoldName(name))) continue;
    if (IsTemporaryName(scope, {name})) {
      tokens.FailAt(i, Format("{} ends with this session, so only a temporary view can read it", Quote(name)));
    }
  }
}

void CheckViewOptions(const Statement& statement, const OptionList& options) {
  RefuseStoredSecrets(statement, options);
  if (const auto found = options.offsets.find("location"); found != options.offsets.end()) {
    statement.FailAt(found->second, "the catalog chooses a view's location. 'write.metadata.path' moves its files");
  }
}

// A view is stored with the properties of the base that it is given.
void UnsetViewProperties(Catalog& catalog, const TableName& name, const StoredView& base,
                         const std::vector<std::string>& keys) {
  const auto view = std::make_shared<ViewMetadata>(*base.metadata);
  for (const std::string& key : keys) view->properties.erase(key);
  const StoredView reduced{.metadata_location = base.metadata_location, .metadata = view};
  catalog.PutView(name, &reduced, view->version(), view->schema(), {});
}

Schema SchemaOfView(const StatementRun& run, const ViewDraft& draft, Properties& properties) {
  Schema schema = run.engine().Describe(ToEngineDialect(draft.query, run.scope));
  if (!draft.columns.empty() && draft.columns.size() != schema.fields.size()) {
    draft.query.FailAt(0, Format("the query gives {}, but the view names {}",
                                 Plural(std::ssize(schema.fields), "column"), draft.columns.size()));
  }
  std::vector<std::string> query_names;
  std::set<std::string> names;
  for (size_t i = 0; Field& field : schema.fields) {
    query_names.push_back(field.name);
    if (!draft.columns.empty()) {
      field.name = draft.columns[i].name;
      field.doc = draft.columns[i++].doc;
    }
    if (!names.insert(FoldName(field.name)).second) {
      draft.query.FailAt(0, Format("the view would have two columns named {}", Quote(field.name)));
    }
  }
  // Spark finds the query's columns by these names.
  const std::string key = kQueryColumnsProperty;
  if (!draft.columns.empty() || properties.contains(key)) properties[key] = Join(query_names, ",");
  AssignFreshIds(schema.fields, 0);
  return schema;
}

void PutDraft(const StatementRun& run, const ViewDraft& draft, const std::optional<StoredView>& base) {
  const Scope& scope = run.scope;
  const FullName name = scope.Resolve(draft.name.parts);
  CheckViewOptions(run.statement, draft.options);
  RefuseTemporarySources(scope, draft.query);
  Properties properties = draft.options.values;
  if (base) properties.insert(base->metadata->properties.begin(), base->metadata->properties.end());
  const Schema schema = SchemaOfView(run, draft, properties);
  const ViewVersion version{.timestamp_ms = scope.runtime.clock->WallMillis(),
                            .summary = {{"engine-name", "calve"}, {"engine-version", std::string(Version())}},
                            .representations = {{.sql = draft.query.text, .dialect = "calve"}},
                            .default_catalog = scope.current_catalog == name.catalog ? "" : scope.current_catalog,
                            .default_namespace = scope.current_space};
  Catalog& catalog = CatalogOf(scope, name.catalog);
  const bool is_new_space = !base && catalog.CreateNamespace(name.table.space);
  try {
    catalog.PutView(name.table, base ? &*base : nullptr, version, schema, properties);
  } catch (const Error& error) {
    if (is_new_space && error.kind() == ErrorKind::kUsage) catalog.DropNamespace(name.table.space);
    throw;
  }
}

void CreateView(const StatementRun& run, SqlTokens& tokens, bool or_replace) {
  const bool may_exist = !or_replace && tokens.TakeWords({"IF", "NOT", "EXISTS"});
  ViewDraft draft{.name = TakeWrittenName(tokens, "a view's name")};
  if (tokens.TakeIf("(")) TakeViewColumns(tokens, draft.columns);
  while (true) {
    if (tokens.TakeIf("COMMENT")) {
      draft.options.values["comment"] = tokens.TakeString("a comment");
    } else if (tokens.TakeIf("WITH") || TakePropertiesWord(tokens)) {
      TakeOptions(tokens, draft.options);
    } else {
      break;
    }
  }
  draft.query = TakeViewQuery(run.statement, tokens);
  const FullName name = run.scope.Resolve(draft.name.parts);
  const std::optional<StoredView> base = FindView(run.scope, name);
  if (base && may_exist) return;
  if (base ? !or_replace : run.scope.transaction.Find(run.scope, name).has_value()) {
    FailAtName(run, draft.name, ErrorKind::kAlreadyExists,
               Format("there is a {} {} already", base ? "view" : "table", ToString(name.table)));
  }
  PutDraft(run, draft, base);
}

[[noreturn]] void FailNoView(const StatementRun& run, const WrittenName& written) {
  const FullName name = run.scope.Resolve(written.parts);
  if (run.scope.transaction.Find(run.scope, name)) {
    FailAtName(run, written, ErrorKind::kUsage, Format("{} is a table, not a view", ToString(name.table)));
  }
  FailAtName(run, written, ErrorKind::kNotFound, Format("there is no view {}. See SHOW VIEWS", ToString(name.table)));
}

void AlterView(const StatementRun& run, SqlTokens& tokens) {
  const bool may_lack = tokens.TakeWords({"IF", "EXISTS"});
  ViewDraft draft{.name = TakeWrittenName(tokens, "a view's name")};
  if (FindTemporary(run.scope, draft.name.parts) != nullptr) {
    FailAtName(run, draft.name, ErrorKind::kUsage, "this is temporary. Use CREATE OR REPLACE TEMPORARY VIEW");
  }
  const FullName name = run.scope.Resolve(draft.name.parts);
  const std::optional<StoredView> base = FindView(run.scope, name);
  if (!base && may_lack) return;
  if (!base) FailNoView(run, draft.name);
  Catalog& catalog = CatalogOf(run.scope, name.catalog);
  if (tokens.TakeWords({"RENAME", "TO"})) {
    catalog.RenameView(name.table, TakeNewName(run, tokens, name));
  } else if (tokens.TakeIf("SET")) {
    TakePropertiesWord(tokens);
    TakeOptions(tokens, draft.options);
    tokens.ExpectEnd();
    CheckViewOptions(run.statement, draft.options);
    catalog.PutView(name.table, &*base, base->metadata->version(), base->metadata->schema(), draft.options.values);
  } else if (tokens.TakeIf("UNSET") || tokens.TakeIf("RESET")) {
    TakePropertiesWord(tokens);
    tokens.TakeWords({"IF", "EXISTS"});
    const std::vector<std::string> keys = TakeKeyList(tokens);
    tokens.ExpectEnd();
    UnsetViewProperties(catalog, name.table, *base, keys);
  } else if (tokens.Peek().Is("AS")) {
    draft.query = TakeViewQuery(run.statement, tokens);
    PutDraft(run, draft, base);
  } else {
    tokens.FailAt(tokens.Peek(), "expected AS, RENAME TO, SET or UNSET");
  }
}

void DropView(const StatementRun& run, SqlTokens& tokens) {
  const bool may_lack = tokens.TakeWords({"IF", "EXISTS"});
  const WrittenName written = TakeWrittenName(tokens, "a view's name");
  tokens.ExpectEnd();
  const FullName name = run.scope.Resolve(written.parts);
  if (!CatalogOf(run.scope, name.catalog).DropView(name.table) && !may_lack) FailNoView(run, written);
}

}  // namespace

bool RunViewStatement(const StatementRun& run) {
  SqlTokens tokens = TokensOf(run.statement);
  const SqlToken& verb = tokens.Take();
  const bool or_replace = verb.Is("CREATE") && tokens.TakeWords({"OR", "REPLACE"});
  if (!IsAmong(verb, " CREATE ALTER DROP ") || !tokens.TakeIf("VIEW")) return false;
  RefuseInTransaction(run, ToUpper(verb.text) + " VIEW");
  if (verb.Is("CREATE")) CreateView(run, tokens, or_replace);
  if (verb.Is("ALTER")) AlterView(run, tokens);
  if (verb.Is("DROP")) DropView(run, tokens);
  return true;
}

}  // namespace calve
