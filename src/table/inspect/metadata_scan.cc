#include "table/inspect/metadata_scan.h"

#include <arrow/array/builder_base.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <array>

#include "data/arrow_status.h"
#include "data/row_filter.h"
#include "table/inspect/definition.h"

namespace calve {
namespace {

struct NamedDefinition {
  std::string_view name;
  MetadataTableDefinition (*define)(const Inspected&);
};

constexpr auto kMetadataTables = std::to_array<NamedDefinition>({{"snapshots", SnapshotsTable},
                                                                 {"history", HistoryTable},
                                                                 {"refs", RefsTable},
                                                                 {"metadata_log_entries", MetadataLogTable},
                                                                 {"manifests", ManifestsTable},
                                                                 {"files", FilesTable},
                                                                 {"data_files", DataFilesTable},
                                                                 {"delete_files", DeleteFilesTable},
                                                                 {"partitions", PartitionsTable}});

const NamedDefinition* FindMetadataTable(std::string_view name) {
  const auto* found = std::ranges::find(kMetadataTables, ToLower(name), &NamedDefinition::name);
  return found == kMetadataTables.end() ? nullptr : found;
}

// `part` is `whole` with some fields of its structs left out.
Cell Narrowed(Cell cell, const Type& whole, const Type& part) {
  if (whole.id != TypeId::kStruct || IsNull(cell.value)) return cell;
  size_t kept = 0;
  for (size_t at = 0; kept < part.fields.size(); ++at) {
    if (whole.fields[at].id != part.fields[kept].id) continue;
    cell.parts[kept] = Narrowed(std::move(cell.parts[at]), whole.fields[at].type, part.fields[kept].type);
    ++kept;
  }
  cell.parts.resize(kept);
  return cell;
}

// Gathers some columns of a metadata table's rows. Both schemas must outlive it.
class ColumnGatherer {
 public:
  ColumnGatherer(const Schema& whole, const Schema& part) : whole_(&whole), part_(&part), schema_(ToArrowSchema(part)) {
    for (size_t i = 0; i < part.fields.size(); ++i) {
      positions_.push_back(std::ranges::find(whole.fields, part.fields[i].id, &Field::id) - whole.fields.begin());
      builders_.push_back(Unwrap(arrow::MakeBuilder(schema_->fields()[i]->type())));
    }
  }

  int64_t rows() const { return rows_; }

  void Add(const LazyRow& row) {
    for (size_t i = 0; i < builders_.size(); ++i) {
      const Type& type = part_->fields[i].type;
      AppendCell(*builders_[i], type, Narrowed(row(positions_[i]), whole_->fields[positions_[i]].type, type));
    }
    ++rows_;
  }

  Batch Take() {
    arrow::ArrayVector columns;
    for (const auto& builder : builders_) columns.push_back(Unwrap(builder->Finish()));
    return arrow::RecordBatch::Make(schema_, std::exchange(rows_, 0), std::move(columns));
  }

 private:
  const Schema* whole_;
  const Schema* part_;
  std::shared_ptr<arrow::Schema> schema_;
  std::vector<size_t> positions_;
  std::vector<std::unique_ptr<arrow::ArrayBuilder>> builders_;
  int64_t rows_ = 0;
};

}  // namespace

struct MetadataScan::State {
  Inspected inspected;
  MetadataTableDefinition definition;
  Schema whole;
  Schema projection;
  Expression filter;
  int64_t limit = 0;
};

bool IsMetadataTableName(std::string_view name) { return FindMetadataTable(name) != nullptr; }

MetadataScan::MetadataScan(Table table, std::string_view name, const ScanOptions& options) {
  const NamedDefinition* named = FindMetadataTable(name);
  if (named == nullptr) Fail(ErrorKind::kUsage, "there is no metadata table called {}", Quote(name));
  const SnapshotChoice& at = options.at;
  const Snapshot* snapshot = ChooseSnapshot(table, at).snapshot;
  const std::string label = Format("{}.{}", table.Label(), named->name);
  const auto state =
      std::make_shared<State>(State{.inspected = {std::move(table), snapshot, at.snapshot_id || at.ref || at.as_of_ms},
                                    .limit = options.limit.value_or(INT64_MAX)});
  state->definition = named->define(state->inspected);
  state->whole.fields = state->definition.fields;
  AssignFreshIds(state->whole.fields, 0);
  state->projection = options.columns.empty() ? state->whole : SelectColumns(label, state->whole, options.columns);
  if (options.where) state->filter = ParsePredicate(*options.where, state->whole);
  state_ = state;
}

const Schema& MetadataScan::schema() const { return state_->projection; }

void MetadataScan::Read(const std::function<void(const Batch&)>& consume) const { ReadColumns(schema(), consume); }

int64_t MetadataScan::Count() const {
  int64_t count = 0;
  ReadColumns({}, [&count](const Batch& batch) { count += batch->num_rows(); });
  return count;
}

void MetadataScan::ReadColumns(const Schema& columns, const std::function<void(const Batch&)>& consume) const {
  constexpr int64_t kBatchCells = 200'000;
  const int64_t batch_rows = std::clamp<int64_t>(kBatchCells / state_->whole.HighestFieldId(), 1, 1024);
  const Schema filter_columns = SelectFields(state_->whole, FieldsOf(state_->filter));
  ColumnGatherer tested(state_->whole, filter_columns);
  ColumnGatherer shown(state_->whole, columns);
  int64_t left = state_->limit;
  const auto flush = [&] {
    const Batch kept = KeepRows(shown.Take(), MatchRows(state_->filter, filter_columns, *tested.Take()));
    const int64_t rows = std::min(left, kept->num_rows());
    if (rows > 0) consume(kept->Slice(0, rows));
    left -= rows;
  };
  state_->definition.produce([&](const LazyRow& row) {
    tested.Add(row);
    shown.Add(row);
    if (shown.rows() == batch_rows) flush();
    return left > 0;
  });
  if (shown.rows() > 0) flush();
}

}  // namespace calve
