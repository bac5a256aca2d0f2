#include "sql/streaming/query_tree.h"

#include <duckdb/catalog/catalog_entry/view_catalog_entry.hpp>
#include <duckdb/parser/expression/cast_expression.hpp>
#include <duckdb/parser/expression/columnref_expression.hpp>
#include <duckdb/parser/expression/constant_expression.hpp>
#include <duckdb/parser/expression/subquery_expression.hpp>
#include <duckdb/parser/parsed_expression_iterator.hpp>
#include <duckdb/parser/parser.hpp>
#include <duckdb/parser/query_node/recursive_cte_node.hpp>
#include <duckdb/parser/query_node/set_operation_node.hpp>
#include <duckdb/parser/tableref/list.hpp>
#include <ranges>
#include <utility>
#include <vector>

#include "base/error.h"
#include "sql/connectors/batch_query.h"
#include "sql/connectors/connector_table.h"

namespace calve {
namespace {

using duckdb::QueryNodeType;
using duckdb::TableReferenceType;

// Visits the tables and queries that are directly in one query, but not those of its WITH.
class PartsOfQuery {
 public:
  PartsOfQuery(TableVisitor table, std::function<void(duckdb::QueryNode&)> query)
      : table_(std::move(table)), query_(std::move(query)) {}

  void Visit(duckdb::QueryNode& node) const {
    if (node.type == QueryNodeType::SET_OPERATION_NODE) {
      for (auto& child : node.Cast<duckdb::SetOperationNode>().children) query_(*child);
    } else if (node.type == QueryNodeType::RECURSIVE_CTE_NODE) {
      query_(*node.Cast<duckdb::RecursiveCTENode>().left);
      query_(*node.Cast<duckdb::RecursiveCTENode>().right);
    } else if (node.type == QueryNodeType::SELECT_NODE) {
      auto& select = node.Cast<duckdb::SelectNode>();
      Visit(select.from_table);
      for (auto& item : select.select_list) Visit(item.get());
      for (auto& group : select.groups.group_expressions) Visit(group.get());
      for (auto* clause : {select.where_clause.get(), select.having.get(), select.qualify.get()}) Visit(clause);
    }
  }

 private:
  void Visit(duckdb::ParsedExpression* expression) const {
    if (expression == nullptr) return;
    if (expression->GetExpressionClass() == duckdb::ExpressionClass::SUBQUERY) {
      query_(*expression->Cast<duckdb::SubqueryExpression>().subquery->node);
    }
    duckdb::ParsedExpressionIterator::EnumerateChildren(*expression,
                                                        [&](duckdb::ParsedExpression& child) { Visit(&child); });
  }

  void Visit(duckdb::unique_ptr<duckdb::TableRef>& table) const {
    if (!table) return;
    if (table->type == TableReferenceType::BASE_TABLE) {
      table_(table);
    } else if (table->type == TableReferenceType::JOIN) {
      auto& join = table->Cast<duckdb::JoinRef>();
      Visit(join.left);
      Visit(join.right);
      Visit(join.condition.get());
    } else if (table->type == TableReferenceType::SUBQUERY) {
      query_(*table->Cast<duckdb::SubqueryRef>().subquery->node);
    } else if (table->type == TableReferenceType::PIVOT) {
      Visit(table->Cast<duckdb::PivotRef>().source);
    } else if (table->type == TableReferenceType::TABLE_FUNCTION) {
      Visit(table->Cast<duckdb::TableFunctionRef>().function.get());
    } else if (table->type == TableReferenceType::EXPRESSION_LIST) {
      for (auto& row : table->Cast<duckdb::ExpressionListRef>().values) {
        for (auto& value : row) Visit(value.get());
      }
    }
  }

  TableVisitor table_;
  std::function<void(duckdb::QueryNode&)> query_;
};

class Inliner {
 public:
  Inliner(const Scope& scope, duckdb::ClientContext& context, std::vector<std::string>& views)
      : scope_(scope), context_(context), views_(views) {}

  void Inline(duckdb::QueryNode& node) {
    const size_t outer = named_.size();
    bool is_recursive = false;
    for (auto& [name, with] : node.cte_map.map) {
      is_recursive |= with->query->node->type == QueryNodeType::RECURSIVE_CTE_NODE;
      Inline(*with->query->node);
      named_.emplace_back(name, is_recursive ? nullptr : with.get());
    }
    PartsOfQuery([this](auto& table) { Inline(table); }, [this](auto& query) { Inline(query); }).Visit(node);
    named_.resize(outer);
    if (!is_recursive) node.cte_map = {};  // The map's clear() leaves it half full.
  }

 private:
  void Inline(duckdb::unique_ptr<duckdb::TableRef>& table) {
    const auto& name = table->Cast<duckdb::BaseTableRef>();
    if (!name.schema_name.empty() || !name.catalog_name.empty()) return;
    for (const auto& [known, with] : named_ | std::views::reverse) {
      if (!duckdb::StringUtil::CIEquals(known, name.table_name)) continue;
      if (with != nullptr) ReplaceByQuery(table, CopyTree(*with->query), with->aliases);
      return;
    }
    if (FindConnectorTable(scope_, {name.table_name})) return;
    const auto view =
        duckdb::Catalog::GetEntry(context_, TEMP_CATALOG, DEFAULT_SCHEMA,
                                  duckdb::EntryLookupInfo(duckdb::CatalogType::TABLE_ENTRY, name.table_name),
                                  duckdb::OnEntryNotFound::RETURN_NULL);
    if (!view || view->type != duckdb::CatalogType::VIEW_ENTRY || view->internal) return;
    if (depth_ > kDeepestViews) Fail(ErrorKind::kUsage, "the view {} is defined by itself", Quote(name.table_name));
    const auto& entry = view->Cast<duckdb::ViewCatalogEntry>();
    QueryTree query = CopyTree(*entry.query);
    views_.push_back(query->ToString());
    Inliner inner(scope_, context_, views_);
    inner.depth_ = depth_ + 1;
    inner.Inline(*query->node);
    ReplaceByQuery(table, std::move(query), entry.aliases);
  }

  static constexpr int kDeepestViews = 100;

  const Scope& scope_;
  duckdb::ClientContext& context_;
  std::vector<std::string>& views_;
  std::vector<std::pair<std::string, const duckdb::CommonTableExpressionInfo*>> named_;  // Null: it stays as it is.
  int depth_ = 0;
};

void SpellOutDoublesIn(duckdb::unique_ptr<duckdb::ParsedExpression>& expression) {
  if (expression->GetExpressionClass() == duckdb::ExpressionClass::SUBQUERY) {
    SpellOutDoubles(*expression->Cast<duckdb::SubqueryExpression>().subquery->node);
  }
  duckdb::ParsedExpressionIterator::EnumerateChildren(
      *expression, [](duckdb::unique_ptr<duckdb::ParsedExpression>& child) { SpellOutDoublesIn(child); });
  if (expression->GetExpressionClass() != duckdb::ExpressionClass::CONSTANT) return;
  const duckdb::Value value = expression->Cast<duckdb::ConstantExpression>().value;
  if (value.type().id() != duckdb::LogicalTypeId::DOUBLE) return;
  const std::string alias = expression->GetAlias();
  expression = duckdb::make_uniq<duckdb::CastExpression>(
      value.type(), duckdb::make_uniq<duckdb::ConstantExpression>(duckdb::Value(value.ToString())));
  expression->SetAlias(alias);
}

}  // namespace

QueryTree ParseQueryTree(const std::string& sql) {
  duckdb::Parser parser;
  try {
    parser.ParseQuery(sql);
  } catch (const duckdb::Exception&) {
    return nullptr;
  }
  if (parser.statements.size() != 1 || parser.statements[0]->type != duckdb::StatementType::SELECT_STATEMENT) {
    return nullptr;
  }
  return duckdb::unique_ptr_cast<duckdb::SQLStatement, duckdb::SelectStatement>(std::move(parser.statements[0]));
}

QueryTree CopyTree(const duckdb::SelectStatement& tree) {
  return duckdb::unique_ptr_cast<duckdb::SQLStatement, duckdb::SelectStatement>(tree.Copy());
}

void ForEachNamedTable(duckdb::QueryNode& node, const TableVisitor& visit) {
  for (auto& with : node.cte_map.map) ForEachNamedTable(*with.second->query->node, visit);
  PartsOfQuery(visit, [&](duckdb::QueryNode& query) { ForEachNamedTable(query, visit); }).Visit(node);
}

void ReplaceByQuery(duckdb::unique_ptr<duckdb::TableRef>& table, QueryTree query,
                    const duckdb::vector<std::string>& column_names) {
  const std::string alias = table->alias.empty() ? table->Cast<duckdb::BaseTableRef>().table_name : table->alias;
  auto replacement = duckdb::make_uniq<duckdb::SubqueryRef>(std::move(query), alias);
  replacement->column_name_alias = std::move(table->column_name_alias);
  for (size_t at = replacement->column_name_alias.size(); at < column_names.size(); ++at) {
    replacement->column_name_alias.push_back(column_names[at]);
  }
  replacement->sample = std::move(table->sample);
  table = std::move(replacement);
}

std::vector<std::string> InlineNamedQueries(duckdb::QueryNode& node, const Scope& scope, duckdb::Connection& session) {
  std::vector<std::string> views;
  session.context->RunFunctionInTransaction([&] { Inliner(scope, *session.context, views).Inline(node); });
  return views;
}

void SpellOutDoubles(duckdb::QueryNode& node) {
  duckdb::ParsedExpressionIterator::EnumerateQueryNodeChildren(node, SpellOutDoublesIn);
}

bool CarryRowNumber(duckdb::QueryNode& node) {
  bool reads_stream = false;
  PartsOfQuery(
      [&](auto& table) { reads_stream |= table->template Cast<duckdb::BaseTableRef>().table_name == kStreamInput; },
      [&](duckdb::QueryNode& query) { reads_stream |= CarryRowNumber(query); })
      .Visit(node);
  if (reads_stream && node.type == QueryNodeType::SELECT_NODE) {
    node.Cast<duckdb::SelectNode>().select_list.push_back(
        duckdb::make_uniq<duckdb::ColumnRefExpression>(std::string(kRowNumberColumn)));
  }
  return reads_stream;
}

}  // namespace calve
