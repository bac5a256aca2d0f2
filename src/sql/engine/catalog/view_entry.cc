#include "sql/engine/catalog/view_entry.h"

#include <duckdb/catalog/catalog_entry/view_catalog_entry.hpp>
#include <duckdb/parser/expression/cast_expression.hpp>
#include <duckdb/parser/expression/columnref_expression.hpp>
#include <duckdb/parser/parsed_data/create_view_info.hpp>
#include <duckdb/parser/parser.hpp>
#include <duckdb/parser/query_node/select_node.hpp>
#include <duckdb/parser/query_node/set_operation_node.hpp>
#include <duckdb/parser/tableref/subqueryref.hpp>

#include "spec/view/view_metadata.h"
#include "sql/engine/convert/types.h"
#include "sql/engine/errors.h"
#include "sql/engine/table_refs.h"
#include "sql/text/spark_text.h"

namespace calve {
namespace {

const ViewRepresentation* BestRepresentation(const ViewVersion& version) {
  for (const std::string_view dialect : {"calve", "duckdb", "spark", "flink", ""}) {
    for (const ViewRepresentation& representation : version.representations) {
      if (!representation.unknown_json.empty()) continue;
      if (dialect.empty() || ToLower(representation.dialect) == dialect) return &representation;
    }
  }
  return nullptr;
}

bool SelectsStar(const duckdb::QueryNode& node) {
  if (node.type == duckdb::QueryNodeType::SET_OPERATION_NODE) {
    return SelectsStar(*node.Cast<duckdb::SetOperationNode>().children.front());
  }
  return node.type == duckdb::QueryNodeType::SELECT_NODE &&
         std::ranges::any_of(node.Cast<duckdb::SelectNode>().select_list, [](const auto& column) {
           return column->GetExpressionClass() == duckdb::ExpressionClass::STAR;
         });
}

class ViewEntry final : public duckdb::ViewCatalogEntry {
 public:
  ViewEntry(duckdb::SchemaCatalogEntry& space, duckdb::CreateViewInfo& info, const Scope& scope, FoundView found,
            duckdb::optional_idx place)
      : ViewCatalogEntry(space.catalog, space, info), scope_(&scope), found_(std::move(found)), place_(place) {}

  const duckdb::SelectStatement& GetQuery() override {
    if (!query) query = InsideEngine([&] { return WithDeclaredColumns(Parse()); }, place_);
    return *query;
  }

  std::string ToSQL() const override { return sql; }

 private:
  duckdb::unique_ptr<duckdb::SelectStatement> Parse() const {
    const ViewVersion& version = found_.view.metadata->version();
    Statement source{.text = sql, .origin = "view " + ToString(found_.name.table)};
    if (sql.empty()) Fail(ErrorKind::kInvalid, "{} has no query in SQL", source.origin);
    if (ToLower(BestRepresentation(version)->dialect) == "spark") source = FromSparkText(source);
    // The engine that wrote the view may have had another name for its catalog.
    const bool knows_catalog = scope_->catalogs.contains(version.default_catalog);
    const Scope home{.runtime = scope_->runtime,
                     .catalogs = scope_->catalogs,
                     .current_catalog = knows_catalog ? version.default_catalog : found_.name.catalog,
                     .current_space = version.default_namespace};
    const EngineText text = ToEngineDialect(source, home);
    duckdb::Parser parser;
    try {
      parser.ParseQuery(text.text);
    } catch (const duckdb::Exception& error) {
      throw FromEngineError(duckdb::ErrorData(error), &text);
    }
    if (parser.statements.size() != 1 || parser.statements[0]->type != duckdb::StatementType::SELECT_STATEMENT) {
      source.FailAt(0, "a view must be one query");
    }
    auto select =
        duckdb::unique_ptr_cast<duckdb::SQLStatement, duckdb::SelectStatement>(std::move(parser.statements[0]));
    ResolveNamesInView(home, version.default_catalog, place_, *select->node);
    return select;
  }

  // The names by which to find the view's columns in a query with a star, whose tables may since have gained, lost or
  // moved columns.
  duckdb::vector<std::string> QueryColumns() const {
    const Properties& properties = found_.view.metadata->properties;
    const auto stored = properties.find(kQueryColumnsProperty);
    std::vector<std::string> names =
        stored != properties.end() ? Split(stored->second, ',') : std::vector<std::string>();
    return names.size() == aliases.size() ? duckdb::vector<std::string>(names.begin(), names.end()) : aliases;
  }

  duckdb::unique_ptr<duckdb::SelectStatement> WithDeclaredColumns(
      duckdb::unique_ptr<duckdb::SelectStatement> inner) const {
    const bool by_name = SelectsStar(*inner->node);
    const duckdb::vector<std::string> names = by_name ? QueryColumns() : aliases;
    auto from = duckdb::make_uniq<duckdb::SubqueryRef>(std::move(inner), name);
    if (!by_name) from->column_name_alias = aliases;
    auto node = duckdb::make_uniq<duckdb::SelectNode>();
    node->from_table = std::move(from);
    for (const Field& field : found_.view.metadata->schema().fields) {
      duckdb::unique_ptr<duckdb::ParsedExpression> column =
          duckdb::make_uniq<duckdb::ColumnRefExpression>(names[node->select_list.size()], name);
      column->SetQueryLocation(place_);
      if (field.type.id != TypeId::kUnknown) {
        column = duckdb::make_uniq<duckdb::CastExpression>(ToEngineType(field.type), std::move(column));
      }
      node->select_list.push_back(std::move(column));
    }
    auto outer = duckdb::make_uniq<duckdb::SelectStatement>();
    outer->node = std::move(node);
    return outer;
  }

  const Scope* scope_;
  FoundView found_;
  duckdb::optional_idx place_;
};

}  // namespace

std::unique_ptr<duckdb::CatalogEntry> MakeViewEntry(duckdb::SchemaCatalogEntry& space, const std::string& name,
                                                    const Scope& scope, FoundView found, duckdb::optional_idx place) {
  const ViewMetadata& view = *found.view.metadata;
  duckdb::CreateViewInfo info(space, name);
  if (const ViewRepresentation* representation = BestRepresentation(view.version())) info.sql = representation->sql;
  if (const auto text = view.properties.find("comment"); text != view.properties.end()) info.comment = text->second;
  info.aliases.append_range(EngineNames(view.schema().fields));
  info.types = ToEngineTypes(view.schema());
  return std::make_unique<ViewEntry>(space, info, scope, std::move(found), place);
}

}  // namespace calve
