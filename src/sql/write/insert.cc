// INSERT in all its forms, and TRUNCATE.
#include <algorithm>
#include <set>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "spec/expression/leaf.h"
#include "sql/write/functions/functions.h"
#include "sql/write/new_rows.h"
#include "sql/write/row_edits.h"
#include "sql/write/statements.h"
#include "table/snapshot_files.h"

namespace calve {
namespace {

using Columns = std::vector<const Field*>;

// What a PARTITION clause fixes.
struct StaticPartition {
  Schema schema;  // The table's, with the values as defaults.
  std::set<FieldId> columns;
  Expression filter;
};

StaticPartition BindPartition(const WriteJob& job, const std::vector<Assignment>& clause) {
  StaticPartition fixed{.schema = job.to.schema()};
  for (const auto& [name, text] : clause) {
    const Field& column = job.Column(name);
    const auto partitions = [&](const PartitionField& field) {
      return field.source_id == column.id && field.transform.kind == TransformKind::kIdentity;
    };
    if (std::ranges::none_of(job.to.table.metadata().spec().fields, partitions)) {
      job.statement.FailAt(name.offset, Format("the table is not partitioned by the values of {}", Quote(column.name)));
    }
    if (text.empty()) continue;
    if (!fixed.columns.insert(column.id).second) job.statement.FailAt(name.offset, "this column is given twice");
    const Statement literal = job.statement.Slice(text.begin, text.end);
    SqlTokens tokens = TokensOf(literal);
    const Value value = TakeLiteral(tokens, column.type);
    tokens.ExpectEnd();
    std::ranges::find(fixed.schema.fields, column.id, &Field::id)->write_default = value;
    fixed.filter = And(std::move(fixed.filter), IsNull(value) ? MakeLeaf(Op::kIsNull, column.id, column.type)
                                                              : MakeLeaf(Op::kEqual, column.id, column.type, {value}));
  }
  return fixed;
}

// The table's column for each that the query gives.
Columns ColumnsToFill(const WriteJob& job, const std::vector<NameAt>& names, const StaticPartition& fixed) {
  Columns columns;
  for (const NameAt& name : names) {
    const Field& column = job.Column(name);
    if (std::ranges::contains(columns, &column) || fixed.columns.contains(column.id)) {
      job.statement.FailAt(name.offset, Format("column {} is given twice", Quote(column.name)));
    }
    columns.push_back(&column);
  }
  if (!names.empty()) return columns;
  for (const Field& column : job.to.schema().fields) {
    if (!fixed.columns.contains(column.id)) columns.push_back(&column);
  }
  return columns;
}

// The same, for a query that gives `width` columns.
Columns ColumnsToFill(const WriteJob& job, const std::vector<NameAt>& names, const StaticPartition& fixed,
                      size_t width) {
  Columns columns = ColumnsToFill(job, names, fixed);
  if (names.empty() && width < columns.size()) {
    std::erase_if(columns, [](const Field* column) { return IsStateColumn(*column); });
  }
  return columns;
}

void CheckWidth(const WriteJob& job, const Columns& columns, size_t given, size_t offset) {
  if (given == columns.size()) return;
  std::vector<std::string> names;
  for (const Field* column : columns) names.push_back(SqlName(column->name));
  job.statement.FailAt(offset, Format("expected {} ({}), but there {} {}", Plural(std::ssize(columns), "value"),
                                      Join(names, ", "), given == 1 ? "is" : "are", given));
}

// A query of all the table's columns, named c0, c1 and so on, from a query of `columns`.
QueryText CompleteRows(const WriteJob& job, const Columns& columns, const QueryText& given, size_t offset) {
  QueryText query(job.statement);
  query.At(offset) << "SELECT ";
  for (size_t at = 0; const Field& field : job.to.schema().fields) {
    const auto source = std::ranges::find(columns, &field);
    query << (at > 0 ? ", " : "")
          << (source == columns.end() ? Format("calve_default({})", field.id)
                                      : Format("calve_store(v{}, {})", source - columns.begin(), field.id));
    query << Format(" AS c{}", at++);
  }
  query << " FROM (" << given << ") AS calve_given(";
  for (size_t at = 0; at < columns.size(); ++at) query << Format("{}v{}", at > 0 ? ", " : "", at);
  return query << ")";
}

// Each cell is cast by itself, as a common type for a column of VALUES may lose digits.
QueryText TypedValues(const WriteJob& job, const InsertForm& insert, const Columns& columns) {
  QueryText values(job.statement);
  for (const std::vector<TextSpan>& row : insert.rows) {
    CheckWidth(job, columns, row.size(), std::max(row[0].begin, insert.query.begin));
    values << (&row == insert.rows.data() ? "VALUES (" : ", (");
    for (size_t at = 0; at < row.size(); ++at) {
      values << (at > 0 ? ", " : "");
      if (row[at].empty()) {
        values << Format("calve_default({})", columns[at]->id);
      } else {
        values.At(row[at].begin) << "calve_store((" << row[at] << Format("), {})", columns[at]->id);
      }
    }
    values << ")";
  }
  return values;
}

QueryText InsertedRows(const WriteJob& job, const InsertForm& insert, const StaticPartition& fixed) {
  const size_t offset = insert.query.begin;
  if (!insert.rows.empty()) {
    const Columns columns = ColumnsToFill(job, insert.columns, fixed, insert.rows[0].size());
    return CompleteRows(job, columns, TypedValues(job, insert, columns), offset);
  }
  QueryText given(job.statement);
  given << insert.query;
  const Schema described = job.engine.Describe(given.ForEngine(job.scope, job.with));
  std::vector<NameAt> names = insert.columns;
  if (insert.by_name) {
    for (const Field& field : described.fields) names.push_back({.parts = {field.name}, .offset = offset});
  }
  const Columns columns = ColumnsToFill(job, names, fixed, described.fields.size());
  CheckWidth(job, columns, described.fields.size(), offset);
  return CompleteRows(job, columns, given, offset);
}

std::shared_ptr<NewFiles> WriteRowsOf(const WriteJob& job, const QueryText& rows, bool keep_order) {
  NewRows writer(job.scope, job.to, job.to.schema(), keep_order);
  job.Read(rows.ForEngine(job.scope, job.with), WithOptionalColumns(job.to.schema()),
           [&](const Batch& batch) { writer.Add(batch); });
  return writer.Finish();
}

// Of given rows that share a key the last wins. It takes the place of every row that has the key, in any partition.
std::string UpsertRows(const WriteJob& job, const QueryText& rows) {
  const WriteDestination& to = job.to;
  const Schema& schema = to.schema();
  if (schema.identifier_field_ids.empty()) {
    Fail(ErrorKind::kUsage, "an upsert needs a key, and {} has no PRIMARY KEY", ToString(to.name.table));
  }
  job.CheckColumnsCanBeNamed();
  std::vector<std::string> keys;
  std::vector<std::string> equalities;
  for (const FieldId id : schema.identifier_field_ids) {
    const std::vector<const Field*> path = schema.PathTo(id);
    std::string inner;
    for (size_t at = 1; at < path.size(); ++at) inner += "." + Backticked(path[at]->name);
    keys.push_back(Format("calve_new.c{}{}", path[0] - schema.fields.data(), inner));
    equalities.push_back(Format("{} = {}.{}{}", keys.back(), to.qualifier, Backticked(path[0]->name), inner));
  }
  EditQuery query{.text = QueryText(job.statement), .command = "merge", .is_serializable = true};
  query.text << Format(
      "SELECT CAST(CASE WHEN {0}._pos IS NULL THEN {1} WHEN row_number() OVER (PARTITION BY calve_new.n) = 1 THEN {2} "
      "ELSE {3} END AS BIGINT), {4}",
      to.qualifier, std::to_underlying(EditAction::kInsert), std::to_underlying(EditAction::kUpdate),
      std::to_underlying(EditAction::kDelete), RowIdentityColumns(to, true));
  for (size_t at = 0; at < schema.fields.size(); ++at) query.text << Format(", calve_new.c{}", at);
  query.text << " FROM (SELECT * FROM (SELECT *, row_number() OVER () AS n FROM (" << rows
             << Format(
                    ")) AS calve_new QUALIFY row_number() OVER (PARTITION BY {} ORDER BY n DESC) = 1) AS calve_new "
                    "LEFT JOIN {} ON {}",
                    Join(keys, ", "), to.reference, Join(equalities, " AND "));
  const RowCounts counts = EditRows(job, query);
  return Format("{} inserted, {} updated", Plural(counts.inserted, "row"), FormatCount(counts.updated));
}

// Whether an overwrite replaces all that its PARTITION clause covers, and not only the partitions that get rows.
bool IsStaticOverwrite(const WriteJob& job, const StaticPartition& fixed) {
  constexpr std::string_view kKey = "spark.sql.sources.partitionOverwriteMode";
  const std::string mode = ToLower(GetString(job.scope.settings, kKey, "dynamic"));
  if (mode != "static" && mode != "dynamic") {
    Fail(ErrorKind::kUsage, "{} is {}, but must be static or dynamic", kKey, Quote(mode));
  }
  return mode == "static" ||
         std::ranges::all_of(job.to.table.metadata().spec().fields, [&](const PartitionField& field) {
           return field.transform.kind == TransformKind::kVoid || fixed.columns.contains(field.source_id);
         });
}

// Iceberg replaces a partition only among the files of the same partitioning, so rows can seem to have been doubled.
void WarnOfEarlierPartitioning(const WriteDestination& to) {
  const TableMetadata& table = to.table.metadata();
  if (table.specs.size() == 1 || to.head() == nullptr) return;
  const auto is_earlier = [&](const ManifestFile& manifest) {
    return manifest.content == ManifestContent::kData && manifest.spec_id != table.default_spec_id &&
           (manifest.added_files != 0 || manifest.existing_files != 0);
  };
  if (std::ranges::none_of(LoadManifestList(to.table.storage(), table, *to.head()), is_earlier)) return;
  Log(LogLevel::kWarning,
      Format("{} has files of an earlier partitioning, whose rows this overwrite keeps. DELETE can remove them",
             ToString(to.name.table)));
}

}  // namespace

std::string Perform(const WriteJob& job, const InsertForm& insert) {
  const StaticPartition fixed = BindPartition(job, insert.partition);
  UseColumns(job.engine, fixed.schema);
  const QueryText rows = InsertedRows(job, insert, fixed);
  if (GetBoolean(job.to.properties, "write.upsert.enabled", false)) {
    if (!insert.overwrite) return UpsertRows(job, rows);
    job.statement.FailAt(0,
                         "an overwrite cannot upsert. To write the rows as they are, put "
                         "/*+ OPTIONS('upsert-enabled' = 'false') */ after the table's name");
  }
  const bool is_static = insert.overwrite && IsStaticOverwrite(job, fixed);
  const std::shared_ptr<NewFiles> written = WriteRowsOf(job, rows, insert.is_ordered);
  const std::vector<DataFile>& files = written->files();

  // The query may have read the rows that it replaces, so none may have come or gone since.
  const ReadBasis basis = job.to.Basis(fixed.filter, Isolation::kSerializable);
  if (is_static) {
    job.Apply(OverwriteByFilter(fixed.filter, files, basis, job.to.snapshot), {written});
  } else if (!files.empty()) {
    if (insert.overwrite) WarnOfEarlierPartitioning(job.to);
    job.Apply(insert.overwrite ? ReplacePartitions(files, basis, job.to.snapshot) : AppendFiles(files, job.to.snapshot),
              {written});
  }
  int64_t count = 0;
  for (const DataFile& file : files) count += file.record_count;
  return Format("{} {}", Plural(count, "row"), insert.overwrite ? "written in place of the old" : "inserted");
}

std::string Perform(const WriteJob& job, const TruncateForm& truncate) {
  for (const Assignment& column : truncate.partition) {
    if (column.value.empty()) job.statement.FailAt(column.column.offset, "this partition column needs a value");
  }
  if (!truncate.partition.empty() || job.scope.transaction.is_open()) {
    return Plural(DeleteMatching(job, BindPartition(job, truncate.partition).filter).deleted, "row") + " deleted";
  }
  // It reads nothing, so no other writer can rule it out.
  if (job.to.head() != nullptr) job.Apply(OverwriteByFilter({}, {}, std::nullopt, job.to.snapshot), {});
  return "all rows deleted";
}

std::shared_ptr<NewFiles> WriteQueryRows(const WriteJob& job) {
  UseColumns(job.engine, job.to.schema());
  QueryText query(job.statement);
  query << TextSpan{.end = job.statement.text.size()};
  return WriteRowsOf(job, CompleteRows(job, ColumnsToFill(job, {}, {}), query, 0), HasOrderBy(job.statement));
}

}  // namespace calve
