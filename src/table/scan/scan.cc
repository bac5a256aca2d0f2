#include "table/scan.h"

#include <arrow/record_batch.h>

#include <algorithm>

#include "base/error.h"
#include "table/scan/ordered_reader.h"
#include "table/scan/read_schema.h"

namespace calve {
namespace {

// A column of the table's own hides a metadata column of its name.
Schema WithMetadataColumns(Schema schema) {
  for (Field& column : ScanMetadataColumns()) {
    if (schema.FindField(column.name) == nullptr) schema.fields.push_back(std::move(column));
  }
  return schema;
}

}  // namespace

Schema SelectColumns(std::string_view table, const Schema& schema, const std::vector<std::string>& columns) {
  Schema projection{.id = schema.id};
  for (const std::string& name : columns) {
    const Field* field = schema.FindField(name);
    if (field == nullptr) {
      std::vector<std::string> names;
      names.reserve(schema.fields.size());
      for (const Field& column : schema.fields) names.push_back(column.name);
      Fail(ErrorKind::kUsage, "{} has no column {}. It has: {}", table, Quote(name), Join(names, ", "));
    }
    const FieldId top = schema.PathTo(field->id).front()->id;
    if (projection.FindField(top) != nullptr) continue;
    std::vector<FieldId> wanted;
    for (const std::string& other : columns) {
      const Field* found = schema.FindField(other);
      if (found != nullptr && schema.PathTo(found->id).front()->id == top) wanted.push_back(found->id);
    }
    projection.fields.push_back(SelectFields(schema, wanted).fields.front());
  }
  return projection;
}

Scan::Scan(Table table, const ScanOptions& options)
    : table_(std::move(table)), limit_(options.limit.value_or(INT64_MAX)), pace_(options.pace) {
  const ChosenSnapshot chosen = ChooseSnapshot(table_, options.at);
  const Schema readable = WithMetadataColumns(*chosen.schema);
  request_.snapshot = chosen.snapshot;
  if (options.where) request_.filter = ParsePredicate(*options.where, readable);
  filter_text_ = ToString(request_.filter, readable);
  projection_ = options.columns.empty() ? *chosen.schema : SelectColumns(table_.Label(), readable, options.columns);
}

void Scan::Read(const std::function<void(const Batch&)>& consume) const {
  if (limit_ == 0) return;
  int64_t left = limit_;
  const TaskReader reader(table_, projection_, request_.filter);
  OrderedReader ordered(*table_.runtime().executor, reader, [&](const Batch& batch) {
    consume(batch->num_rows() > left ? batch->Slice(0, left) : batch);
    left -= batch->num_rows();
    return left > 0;
  });
  PlanScan(table_, request_, [&](FileTask& task) {
    pace_();
    return ordered.Add(std::move(task));
  });
  ordered.Finish();
}

int64_t Scan::Count() const {
  int64_t count = 0;
  const auto add = [&](int64_t rows) {
    count += std::min(rows, limit_ - count);
    return count < limit_;
  };
  const TaskReader reader(table_, {}, request_.filter);
  OrderedReader ordered(*table_.runtime().executor, reader, [&](const Batch& batch) { return add(batch->num_rows()); });
  PlanScan(table_, request_, [&](FileTask& task) {
    pace_();
    const bool known = task.deletes.empty() && reader.AllRowsMatch(task.data.file);
    return known ? add(task.data.file.record_count) : ordered.Add(std::move(task));
  });
  if (count < limit_) ordered.Finish();
  return count;
}

ScanReport Scan::Explain() const {
  ScanReport report;
  ReadCounts counts;
  const TaskReader reader(table_, {}, request_.filter, &counts);
  OrderedReader ordered(*table_.runtime().executor, reader, [&](const Batch& batch) {
    report.rows += std::min(batch->num_rows(), limit_ - report.rows);
    return true;
  });
  report.plan = PlanScan(table_, request_, [&](FileTask& task) { return ordered.Add(std::move(task)); });
  ordered.Finish();
  report.groups = counts.groups;
  report.groups_skipped_by_statistics = counts.groups_skipped_by_statistics;
  report.groups_skipped_by_bloom_filter = counts.groups_skipped_by_bloom_filter;
  report.rows_skipped_by_page_index = counts.rows_skipped_by_page_index;
  report.rows_read = counts.rows_read;
  return report;
}

}  // namespace calve
