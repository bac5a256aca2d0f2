// UPDATE, DELETE and MERGE, each as a query of the rows to change.
#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <utility>

#include "base/error.h"
#include "spec/expression/leaf.h"
#include "sql/write/functions/functions.h"
#include "sql/write/row_edits.h"
#include "sql/write/statements.h"

namespace calve {
namespace {

// Writes the value that one clause gives each column.
class ClauseValues {
 public:
  ClauseValues(const WriteJob& job, const RowClause& clause, std::string source)
      : job_(job), clause_(clause), source_(std::move(source)) {
    const std::vector<Field>& columns = job.to.schema().fields;
    for (size_t at = 0; const Assignment& assignment : clause.assignments) {
      if (!assignment.column.parts.empty()) {
        Assign(assignment);
      } else if (clause.assignments.size() == columns.size()) {
        values_[columns[at++].id] = assignment.value;
      } else {
        job.statement.FailAt(clause.offset, Format("expected {}, one for each column of the table",
                                                   Plural(std::ssize(columns), "value")));
      }
    }
  }

  void Write(const Field& column, QueryText& query) const {
    query.At(clause_.offset);
    if (clause_.takes_all && !IsStateColumn(column)) {
      query << Format("calve_store({}.{}, {})", source_, Backticked(column.name), column.id);
    } else if (clause_.takes_all || clause_.action == EditAction::kDelete) {
      query << Format("calve_store(NULL, {})", column.id);
    } else if (clause_.action == EditAction::kInsert && !values_.contains(column.id)) {
      query << Format("calve_default({})", column.id);
    } else {
      WriteField(column, job_.to.qualifier, query);
    }
  }

 private:
  void Assign(const Assignment& assignment) {
    const NameAt& name = assignment.column;
    const std::vector<const Field*> path =
        clause_.action == EditAction::kInsert ? std::vector{&job_.Column(name)} : job_.FieldsAlong(name);
    const auto is_assigned = [&](const Field* field) { return values_.contains(field->id); };
    if (std::ranges::any_of(path, is_assigned) || opened_.contains(path.back()->id)) {
      job_.statement.FailAt(name.offset, Format("column {} is given twice", Quote(Join(name.parts, "."))));
    }
    for (const Field* field : path) opened_.insert(field->id);
    values_[path.back()->id] = assignment.value;
  }

  void WriteField(const Field& field, const std::string& parent, QueryText& query) const {
    const std::string old = parent + "." + Backticked(field.name);
    if (const auto value = values_.find(field.id); value != values_.end()) {
      if (value->second.empty()) {
        query << Format("calve_default({})", field.id);
      } else {
        query.At(value->second.begin) << "calve_store((" << value->second << Format("), {})", field.id);
      }
    } else if (opened_.contains(field.id)) {
      query << "struct_pack(";
      for (const Field& child : field.type.fields) {
        query << Format("{}{} := ", &child == field.type.fields.data() ? "" : ", ", Backticked(child.name));
        WriteField(child, "(" + old + ")", query);
      }
      query << ")";
    } else {
      query << old;
    }
  }

  const WriteJob& job_;
  const RowClause& clause_;
  std::string source_;
  std::map<FieldId, TextSpan> values_;
  std::set<FieldId> opened_;  // The fields that are assigned, and the structs that lead to them.
};

// Clauses that choose among the rows of one join.
struct ClauseGroup {
  std::span<const RowClause> clauses;
  QueryText from;  // With any WHERE.
  bool has_target = true;
};

// One struct holds a row's action and values, so that each condition is evaluated once, and only the chosen values.
void WriteChoice(const WriteJob& job, const ClauseGroup& group, const std::string& source, EditQuery& query) {
  const bool chooses = !group.clauses[0].condition.empty();
  query.text << (chooses ? "CASE" : "");
  for (const RowClause& clause : group.clauses) {
    if (!clause.condition.empty()) {
      query.text << " WHEN (" << clause.condition << ") THEN ";
    } else if (chooses) {
      query.text << " ELSE ";
    }
    query.text << Format("struct_pack(act := CAST({} AS BIGINT)", std::to_underlying(clause.action));
    const ClauseValues values(job, clause, source);
    for (size_t at = 0; query.has_rows && at < job.to.schema().fields.size(); ++at) {
      query.text << Format(", c{} := ", at);
      values.Write(job.to.schema().fields[at], query.text);
    }
    query.text << ")";
  }
  query.text << (chooses ? " END" : "");
}

void WriteGroups(const WriteJob& job, const std::vector<ClauseGroup>& groups, const std::string& source,
                 EditQuery& query) {
  query.has_rows = std::ranges::any_of(groups, [](const ClauseGroup& group) {
    return std::ranges::any_of(group.clauses,
                               [](const RowClause& clause) { return clause.action != EditAction::kDelete; });
  });
  query.text << "SELECT calve_row.act, calve_file, calve_pos" << (query.has_rows ? ", calve_id" : "");
  for (size_t at = 0; query.has_rows && at < job.to.schema().fields.size(); ++at) {
    query.text << Format(", calve_row.c{}", at);
  }
  query.text << " FROM (";
  for (const ClauseGroup& group : groups) {
    query.text << (&group == groups.data() ? "SELECT " : " UNION ALL SELECT ")
               << (group.has_target ? RowIdentityColumns(job.to, query.has_rows)
                                    : "CAST(NULL AS VARCHAR) AS calve_file, CAST(NULL AS BIGINT) AS calve_pos, "
                                      "CAST(NULL AS BIGINT) AS calve_id")
               << ", ";
    WriteChoice(job, group, source, query);
    query.text << " AS calve_row FROM " << group.from;
  }
  query.text << ")";
}

void ListComparable(const std::vector<Field>& fields, const std::string& parent, QueryText& query) {
  for (const Field& field : fields) {
    const std::string name = parent + "." + Backticked(field.name);
    if (IsComparable(field.type)) query << Format(", {}, {}", field.id, name);
    if (field.type.id == TypeId::kStruct) ListComparable(field.type.fields, name, query);
  }
}

// `others` are the tables beside the target that the condition may name.
ReadCondition BindCondition(const WriteJob& job, TextSpan condition, TextSpan others) {
  if (condition.empty()) return {.exact = Constant(true)};
  QueryText query(job.statement);
  query << "SELECT calve_filter((" << condition << ")";
  ListComparable(job.to.schema().fields, job.to.qualifier, query);
  query << ") FROM " << job.to.reference;
  if (!others.empty()) query << ", " << others;
  return ReadFilter(job.engine, query.ForEngine(job.scope, job.with));
}

}  // namespace

std::string Perform(const WriteJob& job, const FilteredForm& form) {
  job.CheckColumnsCanBeNamed();
  UseColumns(job.engine, job.to.schema());
  const bool updates = form.clause.action == EditAction::kUpdate;
  const ReadCondition condition = BindCondition(job, form.where, form.others);
  if (!updates && form.others.empty() && condition.exact) {
    return Plural(DeleteMatching(job, *condition.exact).deleted, "row") + " deleted";
  }
  ClauseGroup group{.clauses = {&form.clause, 1}, .from = QueryText(job.statement)};
  group.from << job.to.reference;
  if (!form.others.empty()) group.from << ", " << form.others;
  if (!form.where.empty()) group.from << " WHERE (" << form.where << ")";
  EditQuery query{.text = QueryText(job.statement),
                  .command = updates ? "update" : "delete",
                  .filter = condition.covering,
                  .matches_once = updates && !form.others.empty()};
  WriteGroups(job, {group}, "", query);
  const RowCounts counts = EditRows(job, query);
  return updates ? Plural(counts.updated, "row") + " updated" : Plural(counts.deleted, "row") + " deleted";
}

// Each kind of clause has a join of its own, so it sees only the columns that it may name. They share one evaluation of
// the source.
std::string Perform(const WriteJob& job, const MergeForm& merge) {
  job.CheckColumnsCanBeNamed();
  UseColumns(job.engine, job.to.schema());
  const std::string alias = merge.source_name.empty() ? "calve_source" : Backticked(merge.source_name);
  const std::string source = "calve_source AS " + alias;
  std::vector<ClauseGroup> groups;
  const auto add = [&](const std::vector<RowClause>& clauses, const std::string& join, bool has_target) {
    if (clauses.empty()) return;
    groups.push_back({.clauses = clauses, .from = QueryText(job.statement), .has_target = has_target});
    groups.back().from.At(merge.source.begin) << join << " ON (" << merge.on << ")";
  };
  add(merge.matched, job.to.reference + " JOIN " + source, true);
  add(merge.only_in_source, source + " ANTI JOIN " + job.to.reference, false);
  add(merge.only_in_target, job.to.reference + " ANTI JOIN " + source, true);

  // As in Spark, a row that is deleted whatever matches it may be matched many times.
  const bool only_deletes =
      merge.matched.size() == 1 && merge.matched[0].action == EditAction::kDelete && merge.matched[0].condition.empty();
  EditQuery query{.text = QueryText(job.statement), .command = "merge", .matches_once = !only_deletes};
  if (merge.only_in_target.empty()) query.filter = BindCondition(job, merge.on, merge.source).covering;
  query.text << "WITH calve_source AS " << (groups.size() > 1 ? "MATERIALIZED" : "NOT MATERIALIZED")
             << " (SELECT * FROM " << merge.source << ") ";
  WriteGroups(job, groups, alias, query);
  const RowCounts counts = EditRows(job, query);
  return Format("{} inserted, {} updated, {} deleted", Plural(counts.inserted, "row"), FormatCount(counts.updated),
                FormatCount(counts.deleted));
}

}  // namespace calve
