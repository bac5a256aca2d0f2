#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "maintenance/compaction/work_limits.h"
#include "sql/statement_run.h"
#include "sql/text/syntax.h"

namespace calve {

// The arguments of one CALL, by the names of their parameters. One that is NULL counts as absent. Every fault points at
// its argument.
class ProcedureCall {
 public:
  // `tokens` stand at the opening bracket. The first `required` parameters must be given.
  ProcedureCall(const StatementRun& run, std::string catalog, SqlTokens& tokens,
                const std::vector<std::string>& parameters, size_t required);

  Scope& scope() const { return run_.scope; }

  bool Has(std::string_view name) const { return given_.contains(name); }
  std::optional<int64_t> Integer(std::string_view name, int64_t least = INT64_MIN, int64_t most = INT64_MAX) const;
  std::optional<bool> Boolean(std::string_view name) const;
  std::optional<int64_t> TimeMillis(std::string_view name) const;  // Any expression, in the session's time zone.

  // These are empty if absent.
  std::string String(std::string_view name) const;
  std::vector<std::string> List(std::string_view name) const;  // array(a, b)
  Properties Map(std::string_view name) const;                 // map(key, value, key, value)

  // Of the argument "table". The first must exist.
  Table LoadTable() const;
  FullName TableNamed() const;

  // The session's memory, spill folder and interrupt.
  WorkLimits Limits() const;

  [[noreturn]] void Refuse(std::string_view name, std::string_view problem) const;

  // Gives the result. `columns` are as in "name STRING, count INT".
  void Return(std::string_view columns, const std::vector<std::vector<Value>>& rows) const;

 private:
  const StatementRun& run_;
  std::string catalog_;
  std::map<std::string, Statement, std::less<>> given_;
};

}  // namespace calve
