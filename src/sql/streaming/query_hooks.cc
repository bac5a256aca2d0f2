#include "sql/streaming/query_hooks.h"

#include <ankerl/unordered_dense.h>
#include <arrow/array.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <mutex>
#include <utility>

#include "base/error.h"
#include "data/arrow_status.h"
#include "data/row_filter.h"
#include "data/row_keys.h"
#include "sql/engine/names.h"
#include "sql/text/syntax.h"
#include "stream/commit/checkpoint.h"
#include "table/changelog/change_cursor.h"

namespace calve {
namespace {

using RowMarks = std::vector<uint8_t>;

RowMarks WhereTrue(const arrow::Array& column) {
  const auto& flags = dynamic_cast<const arrow::BooleanArray&>(column);
  RowMarks marks(flags.length());
  for (int64_t row = 0; row < flags.length(); ++row) marks[row] = flags.IsValid(row) && flags.Value(row) ? 1 : 0;
  return marks;
}

RowMarks Inverse(RowMarks marks) {
  for (uint8_t& mark : marks) mark ^= 1;
  return marks;
}

// Null if no row is marked.
Batch Marked(const Batch& rows, const RowMarks& marks) {
  const auto count = std::ranges::count(marks, 1);
  if (count == 0) return nullptr;
  return count == rows->num_rows() ? rows : KeepRows(rows, marks);
}

// The snapshot of the source table that a checkpoint has come to, or is on its way to.
SnapshotId SnapshotReached(const Checkpoint& checkpoint) {
  const ChangeCursor cursor = ParseCursor(checkpoint.advances.at(0).after.cursor);
  return cursor.step ? cursor.step->to : cursor.from.value();
}

class PlanRunner {
 public:
  PlanRunner(StreamPlan plan, StreamSource source, const Scope& scope, EngineMaker make_engine)
      : plan_(std::move(plan)),
        source_(std::move(source)),
        make_engine_(std::move(make_engine)),
        loose_output_(WithOptionalColumns(plan_.output)) {
    if (!source_.feed) return;
    const FullName& name = source_.table.value();
    std::vector<std::string> parts = {name.catalog};
    parts.append_range(name.table.space);
    parts.push_back(name.table.name);
    for (const std::string& part : ToEngineName(scope, parts)) source_name_.push_back(EngineName(part));
  }

  std::vector<QueryRows> Transform(const Batch& records) {
    const Lease engine(*this);
    const Batch rows = Numbered(records);
    const auto removals = rows->GetColumnByName(std::string(kRemovalColumn));
    const RowMarks removes = removals ? WhereTrue(*removals) : RowMarks(rows->num_rows());
    if (std::ranges::contains(removes, 1) && !plan_.why_no_removals.empty()) {
      Fail(ErrorKind::kInvalid,
           "rows were updated or deleted, which this query cannot follow: {}. Flink can, with Calve's Flink connector",
           plan_.why_no_removals);
    }
    if (!plan_.is_aggregate && !plan_.removals.empty()) return FollowChanges(*engine, rows, removes);
    std::vector<QueryRows> results;
    const Schema& schema = plan_.is_aggregate ? plan_.delta_schema : plan_.output;
    for (Batch& batch : Run(*engine, plan_.removals, Marked(rows, removes), schema))
      results.push_back({std::move(batch)});
    for (Batch& batch : Run(*engine, plan_.additions, Marked(rows, Inverse(removes)), schema)) {
      results.push_back(plan_.is_aggregate || plan_.key.empty() ? QueryRows{std::move(batch)}
                                                                : Upserts(std::move(batch)));
    }
    return results;
  }

  std::vector<QueryRows> Merge(const Checkpoint& checkpoint, const std::vector<Batch>& old_rows) {
    const Lease engine(*this);
    const int width = static_cast<int>(plan_.output.fields.size());
    Schema schema = loose_output_;
    for (const TypeId type : {TypeId::kBoolean, TypeId::kString, TypeId::kBoolean}) {
      const FieldId id = schema.HighestFieldId() + 1;
      schema.fields.push_back({.id = id, .name = Format("_calve_{}", id), .type = Primitive(type)});
    }
    (*engine).Put(kDeltasInput, checkpoint.deltas);
    (*engine).Put(kOldRowsInput, old_rows);
    std::vector<Batch> groups = (*engine).Run(plan_.merge, schema);
    const auto has_stale = [&](const Batch& batch) {
      return std::ranges::contains(WhereTrue(*batch->column(width + 2)), 1);
    };
    if (std::ranges::any_of(groups, has_stale)) {
      groups = (*engine).Run(Format("WITH {} AS (SELECT * FROM {} AT (VERSION => {})) {}", kStreamInput,
                                    Join(source_name_, "."), SnapshotReached(checkpoint), plan_.merge_afresh),
                             schema, /*reads_tables=*/true);
    }
    std::vector<QueryRows> results;
    for (const Batch& batch : groups) {
      const auto& problems = dynamic_cast<const arrow::StringArray&>(*batch->column(width + 1));
      for (int64_t row = 0; row < problems.length(); ++row) {
        if (problems.IsValid(row)) throw Error(ErrorKind::kInvalid, problems.GetString(row));
      }
      const RowMarks is_empty = WhereTrue(*batch->column(width));
      const arrow::ArrayVector columns(batch->columns().begin(), batch->columns().begin() + width);
      const auto as = [&](const Schema& form) {
        return arrow::RecordBatch::Make(ToArrowSchema(form), batch->num_rows(), columns);
      };
      if (Batch gone = Marked(as(loose_output_), is_empty)) results.push_back(Deletes(std::move(gone)));
      if (Batch kept = Marked(as(plan_.output), Inverse(is_empty))) results.push_back(Upserts(std::move(kept)));
    }
    return results;
  }

 private:
  // An idle engine, or else a new one.
  class Lease {
   public:
    explicit Lease(PlanRunner& owner) : owner_(owner), engine_(owner.TakeEngine()) {}
    ~Lease() {
      engine_->Clear();
      const std::scoped_lock lock(owner_.mutex_);
      owner_.idle_.push_back(std::move(engine_));
    }
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;

    BatchQuery& operator*() const { return *engine_; }

   private:
    PlanRunner& owner_;
    std::unique_ptr<BatchQuery> engine_;
  };

  std::unique_ptr<BatchQuery> TakeEngine() {
    std::unique_ptr<BatchQuery> engine;
    if (const std::scoped_lock lock(mutex_); !idle_.empty()) {
      engine = std::move(idle_.back());
      idle_.pop_back();
      return engine;
    }
    engine = make_engine_();
    engine->Declare(kStreamInput, plan_.input);
    if (!plan_.is_aggregate) return engine;
    engine->Declare(kDeltasInput, plan_.delta_schema);
    engine->Declare(kOldRowsInput, plan_.output);
    return engine;
  }

  Batch Numbered(const Batch& records) const {
    arrow::Int64Builder numbers;
    Check(numbers.Reserve(records->num_rows()));
    for (int64_t row = 0; row < records->num_rows(); ++row) numbers.UnsafeAppend(row);
    return Unwrap(
        records->AddColumn(records->num_columns(), ToArrowField(plan_.input.fields.back()), Unwrap(numbers.Finish())));
  }

  std::vector<Batch> Run(BatchQuery& engine, const std::string& sql, const Batch& rows, const Schema& schema) const {
    if (!rows) return {};
    engine.Put(kStreamInput, {rows});
    return engine.Run(sql, schema, plan_.reads_tables);
  }

  QueryRows Upserts(Batch rows) const {
    auto changes = std::make_shared<Changes>(Changes{.key = plan_.key});
    changes->kinds.assign(rows->num_rows(), ChangeKind::kUpsert);
    return {.rows = std::move(rows), .changes = std::move(changes)};
  }

  QueryRows Deletes(Batch keys) const {
    auto changes = std::make_shared<Changes>(Changes{.key = plan_.key});
    changes->kinds.assign(keys->num_rows(), ChangeKind::kDelete);
    changes->partial = std::move(keys);
    return {.changes = std::move(changes)};
  }

  // Only the last change to a key counts. The key goes unless that adds a row, and the query lets the row through.
  std::vector<QueryRows> FollowChanges(BatchQuery& engine, const Batch& rows, const RowMarks& removes) const {
    const std::vector<Batch> parts = Run(engine, plan_.removals, rows, loose_output_);
    const Batch key_rows = parts.size() == 1 ? parts.front() : Unwrap(arrow::ConcatenateRecordBatches(parts));
    const RowKeys keys(loose_output_, plan_.key, *key_rows);
    ankerl::unordered_dense::map<std::string_view, int64_t> last;
    RowMarks is_asked(removes.size());
    for (int64_t row = 0; row < rows->num_rows(); ++row) {
      // With a null it is in no row of the table. The query then fails on it, unless it filters it out.
      HasWholeKey(*key_rows, row) ? void(last[keys[row]] = row) : void(is_asked[row] = 1);
    }
    RowMarks goes(removes.size());
    for (const auto& [key, row] : last) {
      goes[row] = 1;
      is_asked[row] = removes[row] ^ 1;
    }
    std::vector<QueryRows> results;
    for (Batch& batch : Run(engine, plan_.additions, Marked(rows, is_asked), plan_.output)) {
      const RowKeys added(plan_.output, plan_.key, *batch);
      for (int64_t row = 0; row < batch->num_rows(); ++row) {
        if (const auto found = last.find(added[row]); found != last.end()) goes[found->second] = 0;
      }
      results.push_back(Upserts(std::move(batch)));
    }
    if (Batch gone = Marked(key_rows, goes)) results.insert(results.begin(), Deletes(std::move(gone)));
    return results;
  }

  bool HasWholeKey(const arrow::RecordBatch& rows, int64_t row) const {
    for (int column = 0; column < rows.num_columns(); ++column) {
      if (!std::ranges::contains(plan_.key, plan_.output.fields[column].id)) continue;
      if (rows.column_data()[column]->IsNull(row)) return false;
    }
    return true;
  }

  const StreamPlan plan_;
  const StreamSource source_;
  const EngineMaker make_engine_;
  const Schema loose_output_;
  std::vector<std::string> source_name_;

  std::mutex mutex_;
  std::vector<std::unique_ptr<BatchQuery>> idle_;
};

}  // namespace

StreamQuery MakeStreamQuery(StreamPlan plan, StreamSource source, const Scope& scope, EngineMaker make_engine) {
  StreamQuery query{.input = source.input, .output = plan.output};
  MergeHook merge{.delta_schema = plan.delta_schema, .key = plan.key};
  const bool merges = plan.is_aggregate;
  const auto runner = std::make_shared<PlanRunner>(std::move(plan), std::move(source), scope, std::move(make_engine));
  query.transform = std::bind_front(&PlanRunner::Transform, runner);
  merge.merge = std::bind_front(&PlanRunner::Merge, runner);
  if (merges) query.merge = std::make_shared<MergeHook>(std::move(merge));
  return query;
}

}  // namespace calve
