#include "sql/engine/table_refs.h"

#include <duckdb/function/scalar_macro_function.hpp>
#include <duckdb/function/table_macro_function.hpp>
#include <duckdb/parser/expression/subquery_expression.hpp>
#include <duckdb/parser/parsed_data/create_macro_info.hpp>
#include <duckdb/parser/parsed_data/create_table_info.hpp>
#include <duckdb/parser/parsed_data/create_type_info.hpp>
#include <duckdb/parser/parsed_data/create_view_info.hpp>
#include <duckdb/parser/parsed_expression_iterator.hpp>
#include <duckdb/parser/query_node/list.hpp>
#include <duckdb/parser/statement/list.hpp>
#include <duckdb/parser/tableref/list.hpp>

#include "base/text.h"
#include "sql/engine/names.h"

namespace calve {
namespace {

using duckdb::ParsedExpressionIterator;

// Finds the names of tables. DuckDB's own walk does not tell which common table expressions are in reach of each.
class TableNameWalk {
 public:
  using Rename = std::function<std::vector<std::string>(std::vector<std::string>)>;

  explicit TableNameWalk(Rename rename, std::optional<duckdb::optional_idx> place = {})
      : rename_(std::move(rename)), place_(place) {}

  void Walk(duckdb::SQLStatement& statement) {
    using enum duckdb::StatementType;
    if (statement.type == SELECT_STATEMENT) {
      Walk(*statement.Cast<duckdb::SelectStatement>().node);
    } else if (statement.type == EXPLAIN_STATEMENT) {
      Walk(*statement.Cast<duckdb::ExplainStatement>().stmt);
    } else if (statement.type == PREPARE_STATEMENT) {
      Walk(*statement.Cast<duckdb::PrepareStatement>().statement);
    } else if (statement.type == COPY_STATEMENT) {
      duckdb::CopyInfo& copy = *statement.Cast<duckdb::CopyStatement>().info;
      copy.select_statement ? Walk(*copy.select_statement) : Visit(copy.catalog, copy.schema, copy.table);
    } else if (statement.type == INSERT_STATEMENT) {
      auto& insert = statement.Cast<duckdb::InsertStatement>();
      Walk(insert.cte_map);
      WalkIfAny(insert.select_statement);
    } else if (statement.type == CREATE_STATEMENT) {
      Walk(*statement.Cast<duckdb::CreateStatement>().info);
    }
  }

  void Walk(duckdb::QueryNode& node) {
    const size_t outer = common_tables_.size();
    Walk(node.cte_map);
    const auto walk = [this](const duckdb::unique_ptr<duckdb::ParsedExpression>& part) { WalkIfAny(part); };
    if (node.type == duckdb::QueryNodeType::SELECT_NODE) {
      auto& select = node.Cast<duckdb::SelectNode>();
      std::ranges::for_each(select.select_list, walk);
      std::ranges::for_each(select.groups.group_expressions, walk);
      for (const auto* clause : {&select.where_clause, &select.having, &select.qualify}) walk(*clause);
      WalkIfAny(select.from_table);
    } else if (node.type == duckdb::QueryNodeType::SET_OPERATION_NODE) {
      for (const auto& child : node.Cast<duckdb::SetOperationNode>().children) Walk(*child);
    } else if (node.type == duckdb::QueryNodeType::RECURSIVE_CTE_NODE) {
      auto& recursion = node.Cast<duckdb::RecursiveCTENode>();
      common_tables_.push_back(ToLower(recursion.ctename));
      Walk(*recursion.left);
      Walk(*recursion.right);
    }
    ParsedExpressionIterator::EnumerateQueryNodeModifiers(node, walk);
    common_tables_.resize(outer);
  }

 private:
  template <typename Part>
  void WalkIfAny(const duckdb::unique_ptr<Part>& part) {
    if (part) Walk(*part);
  }

  void Walk(duckdb::CreateInfo& info) {
    using enum duckdb::CatalogType;
    if (info.type == TABLE_ENTRY) WalkIfAny(info.Cast<duckdb::CreateTableInfo>().query);
    if (info.type == VIEW_ENTRY) WalkIfAny(info.Cast<duckdb::CreateViewInfo>().query);
    if (info.type == TYPE_ENTRY) WalkIfAny(info.Cast<duckdb::CreateTypeInfo>().query);  // PIVOT makes these.
    if (info.type != MACRO_ENTRY && info.type != TABLE_MACRO_ENTRY) return;
    for (const auto& macro : info.Cast<duckdb::CreateMacroInfo>().macros) {
      macro->type == duckdb::MacroType::TABLE_MACRO ? Walk(*macro->Cast<duckdb::TableMacroFunction>().query_node)
                                                    : Walk(*macro->Cast<duckdb::ScalarMacroFunction>().expression);
    }
  }

  void Walk(duckdb::CommonTableExpressionMap& common_tables) {
    for (const auto& [name, table] : common_tables.map) {
      WalkIfAny(table->query);
      common_tables_.push_back(ToLower(name));
    }
  }

  void Walk(duckdb::ParsedExpression& expression) {
    if (place_) expression.SetQueryLocation(*place_);
    if (expression.GetExpressionClass() == duckdb::ExpressionClass::SUBQUERY) {
      Walk(*expression.Cast<duckdb::SubqueryExpression>().subquery);
    }
    ParsedExpressionIterator::EnumerateChildren(expression, [this](duckdb::ParsedExpression& child) { Walk(child); });
  }

  void Walk(duckdb::TableRef& ref) {
    using enum duckdb::TableReferenceType;
    if (place_) ref.query_location = *place_;
    if (ref.type == BASE_TABLE) {
      auto& table = ref.Cast<duckdb::BaseTableRef>();
      Visit(table.catalog_name, table.schema_name, table.table_name);
    } else if (ref.type == JOIN) {
      auto& join = ref.Cast<duckdb::JoinRef>();
      Walk(*join.left);
      Walk(*join.right);
      WalkIfAny(join.condition);
    } else if (ref.type == SUBQUERY) {
      Walk(*ref.Cast<duckdb::SubqueryRef>().subquery);
    } else if (ref.type == PIVOT) {
      Walk(*ref.Cast<duckdb::PivotRef>().source);
    } else if (ref.type == SHOW_REF) {
      WalkIfAny(ref.Cast<duckdb::ShowRef>().query);
    } else {
      ParsedExpressionIterator::EnumerateTableRefChildren(ref, [this](const auto& part) { WalkIfAny(part); });
    }
  }

  void Visit(std::string& catalog, std::string& space, std::string& table) const {
    const bool may_be_common = catalog.empty() && (space.empty() || space == "recurring");
    if (may_be_common && std::ranges::contains(common_tables_, ToLower(table))) return;
    std::vector<std::string> parts = {catalog, space, table};
    std::erase(parts, "");
    parts = rename_(std::move(parts));
    parts.insert(parts.begin(), 3 - parts.size(), "");
    catalog = parts[0];
    space = parts[1];
    table = parts[2];
  }

  Rename rename_;
  std::optional<duckdb::optional_idx> place_;
  std::vector<std::string> common_tables_;
};

}  // namespace

void ResolveTableNames(const Scope& scope, duckdb::SQLStatement& statement) {
  TableNameWalk([&](std::vector<std::string> parts) { return ToEngineName(scope, std::move(parts)); }).Walk(statement);
}

void ResolveNamesInView(const Scope& scope, const std::string& own_name, duckdb::optional_idx place,
                        duckdb::QueryNode& query) {
  const auto rename = [&](std::vector<std::string> parts) {
    if (parts.size() == 1) {
      parts.insert(parts.begin(),
                   scope.current_space.empty() ? std::string(kNoNamespace) : NamespaceToString(scope.current_space));
    }
    if (parts.size() == 2 && ToLower(parts[0]) != "information_schema") {
      parts.insert(parts.begin(), scope.current_catalog);
    } else if (parts[0] == own_name) {
      parts[0] = scope.current_catalog;
    }
    return ToEngineName(scope, std::move(parts));
  };
  TableNameWalk(rename, place).Walk(query);
}

}  // namespace calve
