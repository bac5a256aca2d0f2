#pragma once

#include <duckdb.hpp>
#include <duckdb/planner/bound_statement.hpp>
#include <duckdb/planner/operator/logical_aggregate.hpp>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "sql/connectors/stream_source.h"

namespace calve {

// Throws the kInvalid error for a query that cannot be kept current. `reason` is a clause.
[[noreturn]] void RefuseQuery(std::string_view reason);

// The reason, if that is what the error is.
std::optional<std::string> ReasonOfRefusal(const Error& error);

// A query over kStreamInput, as the engine binds it. It is refused unless each step from the stream up works on one row
// at a time, but for one GROUP BY at the top.
class BoundQuery {
 public:
  BoundQuery(duckdb::Connection& connection, const std::string& sql, const StreamSource& source);

  const duckdb::vector<std::string>& names() const { return bound_.names; }
  const duckdb::vector<duckdb::LogicalType>& types() const { return bound_.types; }
  const duckdb::LogicalAggregate* aggregate() const { return aggregate_; }
  bool has_join() const { return has_join_; }
  bool reads_tables() const { return reads_tables_; }

  // Why a row that is taken away might not count for what it did when it came. Empty if it must.
  std::string WhyNotRepeatable() const;

  // A column of the result that is one of the source's, through these casts, innermost first.
  struct Copy {
    size_t source_column = 0;
    std::vector<duckdb::LogicalType> casts;
  };
  std::optional<Copy> CopyOfSource(size_t column) const;

  // Whether the same record always gives a column the same value.
  bool IsSteady(size_t column) const { return IsSteady(Item(column)); }

  // These are of a query with an aggregate. A column tells a group if no two of the group's values give it the same.
  bool UsesAggregates(size_t column) const;
  bool TellsGroup(size_t column, size_t group) const;
  bool IsConsistent(size_t column) const { return Item(column).IsConsistent(); }
  bool IsConstant(size_t column) const { return Item(column).IsFoldable() && IsConsistent(column); }

 private:
  const duckdb::Expression& Item(size_t column) const { return *bound_.plan->expressions.at(column); }
  bool FindPath(duckdb::LogicalOperator& step);
  void CheckStep(size_t depth);
  void CheckJoin(duckdb::LogicalOperator& join, size_t stream_side);
  void NoteConditions(duckdb::LogicalOperator& step);
  void NoteOtherSide(duckdb::LogicalOperator& step);
  const duckdb::Expression* DefinitionOf(const duckdb::Expression& column) const;
  const duckdb::Expression* RootOf(const duckdb::Expression& expression) const;
  bool IsSteady(const duckdb::Expression& expression) const;

  const StreamSource& source_;
  duckdb::shared_ptr<duckdb::Binder> binder_;
  duckdb::BoundStatement bound_;
  std::vector<duckdb::LogicalOperator*> path_;  // From the top down to the stream.
  std::map<size_t, const duckdb::vector<duckdb::unique_ptr<duckdb::Expression>>*> definitions_;  // By table index.
  std::vector<const duckdb::Expression*> conditions_;  // All that decides which rows there are.
  const duckdb::LogicalAggregate* aggregate_ = nullptr;
  bool has_join_ = false;
  bool reads_tables_ = false;
};

}  // namespace calve
