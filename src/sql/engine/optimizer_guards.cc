#include "sql/engine/optimizer_guards.h"

#include <algorithm>
#include <duckdb/optimizer/optimizer_extension.hpp>
#include <duckdb/planner/operator/logical_comparison_join.hpp>
#include <duckdb/planner/operator/logical_distinct.hpp>
#include <duckdb/planner/operator/logical_get.hpp>
#include <duckdb/planner/operator/logical_set_operation.hpp>
#include <duckdb/planner/operator/logical_top_n.hpp>

namespace calve {
namespace {

using duckdb::LogicalOperator;
using duckdb::LogicalOperatorType;

// Whether the rows that come out depend on which others went in, so that no filter may pass beneath it.
bool ChoosesRows(const LogicalOperator& step) {
  if (step.type == LogicalOperatorType::LOGICAL_DISTINCT) {
    return step.Cast<duckdb::LogicalDistinct>().distinct_type == duckdb::DistinctType::DISTINCT_ON;
  }
  return step.type == LogicalOperatorType::LOGICAL_LIMIT || step.type == LogicalOperatorType::LOGICAL_TOP_N;
}

// Whether a row that is missing from its first input can make one with nulls.
bool MakesUpForRows(const LogicalOperator& step) {
  return step.type == LogicalOperatorType::LOGICAL_COMPARISON_JOIN &&
         duckdb::IsRightOuterJoin(step.Cast<duckdb::LogicalComparisonJoin>().join_type);
}

// Whether it may take in its first input before the joins above it are built.
bool RunsAhead(const LogicalOperator& step) {
  using enum LogicalOperatorType;
  if (step.type == LOGICAL_COMPARISON_JOIN) {
    duckdb::idx_t ranges = 0;
    return !step.Cast<duckdb::LogicalComparisonJoin>().HasEquality(ranges);
  }
  if (step.type == LOGICAL_UNION) return !step.Cast<duckdb::LogicalSetOperation>().setop_all;
  return step.type != LOGICAL_GET && step.type != LOGICAL_FILTER && step.type != LOGICAL_PROJECTION &&
         step.type != LOGICAL_UNNEST && step.type != LOGICAL_CROSS_PRODUCT;
}

using StepTest = bool (*)(const LogicalOperator&);
using ScanFilters = duckdb::shared_ptr<duckdb::DynamicTableFilterSet>;

// Whether a step that passes `test` lies on the way down to the scan that owns `filters`.
bool LiesAbove(const LogicalOperator& step, const ScanFilters& filters, StepTest test, bool is_beneath = false) {
  if (step.type == LogicalOperatorType::LOGICAL_GET && step.Cast<duckdb::LogicalGet>().dynamic_filters == filters) {
    return is_beneath;
  }
  return std::ranges::any_of(
      step.children, [&](const auto& child) { return LiesAbove(*child, filters, test, is_beneath || test(step)); });
}

bool HasStep(const LogicalOperator& step, StepTest test) {
  return test(step) || std::ranges::any_of(step.children, [&](const auto& child) { return HasStep(*child, test); });
}

void WithdrawJoinFilters(const LogicalOperator& probe, duckdb::JoinFilterPushdownInfo& pushed) {
  std::erase_if(pushed.probe_info,
                [&](const auto& scan) { return LiesAbove(probe, scan.dynamic_filters, ChoosesRows); });
  // A scan is given the join's bloom filter before that is filled.
  const auto may_start_early = [&](const auto& scan) { return LiesAbove(probe, scan.dynamic_filters, RunsAhead); };
  if (std::ranges::any_of(pushed.probe_info, may_start_early)) pushed.build_side_has_filter = false;
}

// Joins and ORDER BY with LIMIT hand the values that they have seen to the scans beneath them, through whatever lies
// between.
void WithdrawUnsoundFilters(LogicalOperator& step) {
  if (step.type == LogicalOperatorType::LOGICAL_COMPARISON_JOIN) {
    const auto& pushed = step.Cast<duckdb::LogicalComparisonJoin>().filter_pushdown;
    if (pushed) WithdrawJoinFilters(*step.children[0], *pushed);
  } else if (step.type == LogicalOperatorType::LOGICAL_TOP_N) {
    const LogicalOperator& input = *step.children[0];
    // The scans keep their filter, which passes everything until it is given a value.
    if (HasStep(input, ChoosesRows) || HasStep(input, MakesUpForRows))
      step.Cast<duckdb::LogicalTopN>().dynamic_filter.reset();
  }
  for (const auto& child : step.children) WithdrawUnsoundFilters(*child);
}

}  // namespace

void GuardOptimizer(duckdb::DBConfig& config) {
  using enum duckdb::OptimizerType;
  config.options.disabled_optimizers = {
      WINDOW_SELF_JOIN,          // Ignores a ROWS frame.
      EMPTY_RESULT_PULLUP,       // Empties an ASOF LEFT JOIN whose right side is empty.
      COMMON_AGGREGATE,          // These three lose track of columns.
      COMMON_SUBPLAN,            //
      TOP_N_WINDOW_ELIMINATION,  //
  };
  duckdb::OptimizerExtension repair;
  repair.optimize_function = [](duckdb::OptimizerExtensionInput& /*input*/, duckdb::unique_ptr<LogicalOperator>& plan) {
    WithdrawUnsoundFilters(*plan);
  };
  duckdb::OptimizerExtension::Register(config, std::move(repair));
}

}  // namespace calve
