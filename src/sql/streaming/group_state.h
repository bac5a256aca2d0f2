#pragma once

#include <duckdb.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace calve {

// One number or value that a group's row must hold for later changes to be merged into it.
struct GroupSlot {
  // kNulls counts the rows that give the argument no value. That is mostly 0, so a correction may leave it out.
  enum class Kind : uint8_t { kRows, kCount, kNulls, kSum, kMin, kMax };

  Kind kind = Kind::kRows;
  std::string argument;
  std::string filter;  // With its FILTER, or empty.

  std::optional<size_t> column;  // Its place in the table.
  bool is_result = false;        // That is a column of the query's, and not one of Calve's own.
  std::string first_user;        // The result that first needed it, by which its own column is named.
  duckdb::LogicalType type;

  bool is_count() const { return kind <= Kind::kNulls; }
  bool is_extreme() const { return kind >= Kind::kMin; }
  bool is_inexact() const { return kind == Kind::kSum && type.id() == duckdb::LogicalTypeId::DOUBLE; }
  std::string_view word() const;

  // Over the rows of one batch.
  std::string Formula() const;
};

// The slots of a query, gathered as its aggregates are met.
class GroupState {
 public:
  // The slot that holds a call's value as it is. Nothing for AVG, and for an expression that is no aggregate.
  static std::optional<GroupSlot> SlotFor(const duckdb::ParsedExpression& call);
  static bool HasAggregate(const duckdb::ParsedExpression& expression);

  std::vector<GroupSlot>& slots() { return slots_; }
  const std::vector<GroupSlot>& slots() const { return slots_; }

  // The parts of results that depend on the group alone, as `k` in `sum(x) * k`.
  const std::vector<std::string>& carried() const { return carried_; }

  std::optional<size_t> Find(GroupSlot::Kind kind, const GroupSlot& like) const;

  // Adds the slot unless it is there. Gives its number.
  size_t Need(GroupSlot slot);

  // Below, slot N is the column `prefix`N, and carried part N the column `_calve_g`N.

  // How many values the argument of `like` has had.
  std::string CountOfValues(const GroupSlot& like, std::string_view prefix);

  // The expression, with each aggregate made of slots. `user` is the result that it is for.
  std::string Result(const duckdb::ParsedExpression& expression, const std::string& user, std::string_view prefix);

  // Those that the last Result() used.
  const std::vector<size_t>& used() const { return used_; }

 private:
  void Rewrite(duckdb::unique_ptr<duckdb::ParsedExpression>& expression, const std::string& user,
               std::string_view prefix);

  std::vector<GroupSlot> slots_;
  std::vector<std::string> carried_;
  std::vector<size_t> used_;
};

}  // namespace calve
