#include "sql/scan/scan_work.h"

#include <algorithm>

#include "sql/scan/filters.h"
#include "sql/scan/statistics.h"

namespace calve {
namespace {

// The field, with those in it that the query does not use made into ones that no file has, so that they read as null.
Field UsedPartOf(Field field, const duckdb::ColumnIndex& used) {
  if (field.type.id != TypeId::kStruct || !used.HasChildren()) return field;
  for (size_t at = 0; at < field.type.fields.size(); ++at) {
    const auto is_this = [at](const duckdb::ColumnIndex& child) { return child.GetPrimaryIndex() == at; };
    const auto uses = std::ranges::count_if(used.GetChildIndexes(), is_this);
    Field& child = field.type.fields[at];
    if (uses == 0) child = {.id = -child.id - 1, .name = child.name};
    if (uses == 1) child = UsedPartOf(child, *std::ranges::find_if(used.GetChildIndexes(), is_this));
  }
  return field;
}

}  // namespace

ScanWork::ScanWork(std::shared_ptr<TableFiles> table, const FileSet& files, const duckdb::TableFunctionInitInput& input)
    : table_(std::move(table)),
      filters_(input.filters),
      reader_(table_->table(), ChooseColumns(files, input), {}, &counts_),
      opened_(files.tasks.size()) {
  // By now the joins have added filters of their own.
  pruning_ = And(files.filter, PruningNow(/*tightening=*/false));
  std::map<int32_t, FileFilter> filters;
  for (const PartitionSpec& spec : table_->table().metadata().specs) filters.try_emplace(spec.id, pruning_, spec);
  for (size_t at = 0; at < files.tasks.size(); ++at) {
    const FileTask& task = *files.tasks[at];
    if (!filters.at(task.data.file.spec_id).MayMatch(task.data.file)) continue;
    for (FileSplit& range : SplitsOf(task.data.file)) splits_.push_back({&task, std::move(range), at});
  }
}

Schema ScanWork::ChooseColumns(const FileSet& files, const duckdb::TableFunctionInitInput& input) {
  Schema projection;
  for (const duckdb::ColumnIndex& index : input.column_indexes) {
    const Field* field = table_->FieldOf(index.GetPrimaryIndex());
    columns_.push_back({.field = field, .place = static_cast<int>(projection.fields.size())});
    if (field == nullptr) continue;
    columns_.back().promised = PromisedRange(files, *field);
    // A filter may test any part of its column.
    const bool is_tested = filters_ && filters_->filters.contains(columns_.size() - 1);
    projection.fields.push_back(columns_.back().used = is_tested ? *field : UsedPartOf(*field, index));
  }
  return projection;
}

Expression ScanWork::PruningNow(bool tightening) const {
  Expression all;
  if (!filters_) return all;
  for (const auto& [at, filter] : filters_->filters) {
    const Field* field = columns_[at].field;
    const bool is_stored = field != nullptr && table_->schema().FindField(field->id) != nullptr;
    if (is_stored && Tightens(*filter) == tightening) all = And(std::move(all), PruningFor(*filter, *field));
  }
  return all;
}

std::optional<ScanWork::OpenSplit> ScanWork::Take() {
  for (size_t number = next_++; number < splits_.size(); number = next_++) {
    const Split& split = splits_[number];
    const DataFile& file = split.task->data.file;
    Expression tightened = PruningNow(/*tightening=*/true);
    if (!FileFilter(tightened, table_->table().metadata().SpecById(file.spec_id)).MayMatch(file)) continue;
    if (!opened_[split.file].test_and_set()) ++files_read_;
    const ReadHints hints{.wanted = And(pruning_, std::move(tightened)), .compact = true};
    return OpenSplit{.number = number, .file = &file, .next = reader_.Open(*split.task, split.range, hints)};
  }
  return std::nullopt;
}

}  // namespace calve
