#include "flink/source/split_reader.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <deque>
#include <span>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "data/arrow_columns.h"
#include "data/projection.h"
#include "flink/source/former_columns.h"
#include "flink/source/split.h"
#include "spec/metadata_columns.h"
#include "table/changelog/change_scan.h"
#include "table/inspect/metadata_scan.h"

namespace calve::jni {
namespace {

constexpr int64_t kRowsAtOnce = 1024;

// Picks the request's columns out of rows that have its projection, and perhaps more columns after those.
class ColumnPicker {
 public:
  explicit ColumnPicker(const SourceRequest& request) {
    const Schema projection = request.projection();
    for (const FieldId id : request.columns) paths_.push_back(FindColumnPath(projection, id).value());
  }

  Batch operator()(const arrow::RecordBatch& rows) const {
    arrow::FieldVector fields;
    arrow::ArrayVector columns;
    for (const ColumnPath& path : paths_) {
      columns.push_back(ColumnAt(rows, path));
      fields.push_back(arrow::field("", columns.back()->type()));
    }
    return arrow::RecordBatch::Make(arrow::schema(std::move(fields)), rows.num_rows(), std::move(columns));
  }

 private:
  std::vector<ColumnPath> paths_;
};

// Null if it has none of the leaves.
ColumnData KeepLeaves(const ColumnData& column, std::span<const int> leaves, int& next) {
  if (!arrow::is_nested(column->type->id())) return std::ranges::binary_search(leaves, next++) ? column : nullptr;
  const ColumnData kept = column->Copy();
  for (ColumnData& child : kept->child_data) child = KeepLeaves(child, leaves, next);
  std::erase(kept->child_data, nullptr);
  return kept->child_data.empty() ? nullptr : kept;
}

// Rows of another version of the schema, read by field id as a file would be.
Batch ReadAs(const Schema& schema, const arrow::RecordBatch& rows) {
  const Projection projection(rows.schema()->fields(), {.projection = schema});
  std::vector<ColumnData> columns;
  for (int next = 0; const ColumnData& column : rows.column_data()) {
    if (ColumnData kept = KeepLeaves(column, projection.leaves(), next)) columns.push_back(std::move(kept));
  }
  return projection.Apply(columns, rows.num_rows());
}

int64_t NumberInPosition(std::string_view text) {
  const std::optional<int64_t> number = ParseInteger(text);
  if (!number || *number < 0) Fail(ErrorKind::kInvalid, "the position of a split is damaged");
  return *number;
}

class FilesCursor final : public RowsCursor {
 public:
  FilesCursor(const TaskReader& reader, const SourceRequest& request, FilesWork work, std::string_view position)
      : reader_(reader), pick_(request), work_(std::move(work)), wanted_(request.limit) {
    const size_t colon = position.find(':');
    piece_ = NumberInPosition(position.substr(0, colon));
    first_row_ = NumberInPosition(position.substr(colon + 1));
  }

  std::optional<SourceRows> Next() override {
    if (wanted_ <= 0 || !Fill()) return std::nullopt;
    const Batch rows = rest_->Slice(0, std::min(kRowsAtOnce, wanted_));
    rest_ = rest_->Slice(rows->num_rows());
    wanted_ -= rows->num_rows();
    return SourceRows{.rows = pick_(*rows), .position = Format("{}:{}", piece_, PlacesOf(*rows).back() + 1)};
  }

 private:
  static std::span<const int64_t> PlacesOf(const arrow::RecordBatch& rows) {
    return {rows.column_data().back()->GetValues<int64_t>(1), static_cast<size_t>(rows.num_rows())};
  }

  bool Fill() {
    while (!rest_ || rest_->num_rows() == 0) {
      if (piece_ >= work_.pieces.size()) return false;
      if (!read_) read_ = reader_.Open(work_.pieces[piece_].task, work_.pieces[piece_].range);
      rest_ = read_();
      if (rest_) {
        const std::span<const int64_t> places = PlacesOf(*rest_);
        rest_ = rest_->Slice(std::ranges::lower_bound(places, first_row_) - places.begin());
      } else {
        read_ = nullptr;
        first_row_ = 0;
        ++piece_;
      }
    }
    return true;
  }

  const TaskReader& reader_;
  ColumnPicker pick_;
  FilesWork work_;
  int64_t wanted_;
  size_t piece_ = 0;
  int64_t first_row_ = 0;
  std::move_only_function<Batch()> read_;
  Batch rest_;
};

class ChangesCursor final : public RowsCursor {
 public:
  ChangesCursor(Table table, const SourceRequest& request, ChangesWork work, std::string_view position)
      : table_(std::move(table)),
        request_(request),
        pick_(request),
        work_(work),
        follows_branch_(!work.to && request.branch != kMainBranch) {
    table_.Refresh();
    Start(ParseCursor(position));
  }

  bool is_endless() const override { return !work_.to; }

  std::optional<SourceRows> Next() override {
    if (!batch_ && !Fill()) return std::nullopt;
    const std::vector<ChangeType>& types = batch_->changes.types;
    int64_t end = std::min(taken_ + kRowsAtOnce, batch_->size());
    if (end > 0 && end < batch_->size() && types[end - 1] == ChangeType::kUpdateBefore) ++end;
    SourceRows rows{.rows = batch_->changes.rows->Slice(taken_, end - taken_),
                    .types = {types.begin() + taken_, types.begin() + end},
                    .position = SerializeCursor(batch_->After(end))};
    taken_ = end;
    if (end == batch_->size()) batch_.reset();
    return rows;
  }

 private:
  void Start(const ChangeCursor& cursor) {
    ChangeOptions options{.to = work_.to, .skips_history = work_.skips_history};
    if (follows_branch_) options.to = ChooseSnapshot(table_, {.ref = request_.branch}).snapshot->id;
    scan_ = std::make_unique<ChangeScan>(table_, cursor, std::move(options));
  }

  std::optional<ChangeBatch> Poll() {
    if (std::optional<ChangeBatch> batch = scan_->Next(); batch || !is_endless()) return batch;
    if (follows_branch_) {
      table_.Refresh();
      Start(scan_->cursor());
    } else {
      scan_->Extend();
    }
    return scan_->Next();
  }

  bool Fill() {
    try {
      batch_ = Poll();
    } catch (const Error& error) {
      if (!is_endless() || error.kind() != ErrorKind::kUnavailable) throw;
      Log(LogLevel::kWarning, Format("will try again: {}", error.what()));
    }
    if (!batch_) return false;
    if (!request_.is_changelog && std::ranges::count(batch_->changes.types, ChangeType::kInsert) != batch_->size()) {
      Fail(ErrorKind::kInvalid, "snapshot {} of {} deletes or updates rows. Read it with 'changelog'='true'",
           batch_->snapshot_id(), table_.Label());
    }
    RequireRequestedColumns(scan_->table(), request_, *batch_->schema);
    batch_->changes.rows = pick_(*ReadAs(request_.projection(), *batch_->changes.rows));
    taken_ = 0;
    return true;
  }

  Table table_;
  const SourceRequest& request_;
  ColumnPicker pick_;
  ChangesWork work_;
  bool follows_branch_;
  std::unique_ptr<ChangeScan> scan_;
  std::optional<ChangeBatch> batch_;
  int64_t taken_ = 0;
};

class InspectionCursor final : public RowsCursor {
 public:
  InspectionCursor(Table table, const SourceRequest& request, const InspectionWork& work, std::string_view position)
      : given_(NumberInPosition(position)) {
    if (table.version().metadata_location != work.metadata_location) {
      table = Table::ReadOnly(LoadFromPath(table.version().storage, work.metadata_location), table.runtime());
    }
    const Schema projection = request.projection();
    ScanOptions options{.limit = request.limit, .at = {.snapshot_id = work.snapshot_id}};
    for (const Field& field : projection.fields) options.columns.push_back(field.name);
    const ColumnPicker pick(request);
    MetadataScan(std::move(table), request.metadata_table, options)
        .Read([&, skip = given_](const Batch& batch) mutable {
          const int64_t skipped = std::min(skip, batch->num_rows());
          skip -= skipped;
          batches_.push_back(pick(*ReadAs(projection, *batch))->Slice(skipped));
        });
  }

  std::optional<SourceRows> Next() override {
    if (batches_.empty()) return std::nullopt;
    given_ += batches_.front()->num_rows();
    SourceRows rows{.rows = std::move(batches_.front()), .position = std::to_string(given_)};
    batches_.pop_front();
    return rows;
  }

 private:
  int64_t given_;
  std::deque<Batch> batches_;
};

}  // namespace

SplitReader::SplitReader(Table table, SourceRequest request) : table_(std::move(table)), request_(std::move(request)) {}

std::unique_ptr<RowsCursor> SplitReader::Open(std::string_view text, std::string_view position) {
  SourceSplit split = ParseSplit(text);
  RequireSameTable(table_, split.table_uuid);
  if (const auto* changes = std::get_if<ChangesWork>(&split.work)) {
    if (!changes->to) RequireEndlessRequest(table_, request_);
    return std::make_unique<ChangesCursor>(table_, request_, *changes, position);
  }
  if (const auto* inspection = std::get_if<InspectionWork>(&split.work)) {
    return std::make_unique<InspectionCursor>(table_, request_, *inspection, position);
  }
  auto& work = std::get<FilesWork>(split.work);
  if (snapshot_id_ != work.snapshot_id) {
    if (table_.metadata().FindSnapshot(work.snapshot_id) == nullptr) table_.Refresh();
    // A restored split was planned for the columns of an earlier run.
    if (const Snapshot* snapshot = table_.metadata().FindSnapshot(work.snapshot_id)) {
      RequireRequestedColumns(table_, request_, *snapshot);
    }
    Schema projection = request_.projection();
    projection.fields.push_back(PositionColumn());
    files_ = std::make_unique<TaskReader>(table_, std::move(projection), request_.filter);
    snapshot_id_ = work.snapshot_id;
  }
  if (table_.metadata().FindSnapshot(work.snapshot_id) == nullptr) RequireNoFormerValues(table_, request_, work);
  return std::make_unique<FilesCursor>(*files_, request_, std::move(work), position);
}

}  // namespace calve::jni
