#include "stream/retype.h"

#include <arrow/record_batch.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

#include "base/log.h"
#include "data/arrow_status.h"
#include "stream/decode/decoder.h"
#include "stream/keyed/keyed_progress.h"
#include "stream/progress/progress.h"
#include "table/change/schema_changes.h"
#include "table/commit/snapshot_builder.h"
#include "table/rows/file_rows.h"
#include "table/scan/task_reader.h"
#include "table/write/data_files.h"
#include "table/write/new_files.h"

namespace calve {
namespace {

// Dropping the column and adding it in the same place gives it a new id, and checks that nothing else depends on it.
std::vector<ColumnEdit> ReplacementEdits(const Schema& schema, const Field& old, const Type& type) {
  const std::vector<const Field*> steps = schema.PathTo(old.id);
  const Field* parent = steps.size() > 1 ? steps[steps.size() - 2] : nullptr;
  const std::string path = schema.NameOf(old.id);
  const std::string prefix = path.substr(0, path.size() - old.name.size());
  const std::string stand_in = Format("calve_retyped_{}", old.id);
  return {column::Add{.parent = parent != nullptr ? schema.NameOf(parent->id) : "",
                      .field = {.name = stand_in, .type = type, .doc = old.doc}},
          column::Move{.path = prefix + stand_in, .after = path}, column::Drop{path},
          column::Rename{.path = prefix + stand_in, .name = old.name}};
}

// The element of a list or the value of a map cannot be replaced alone, so the whole container is.
std::pair<const Field*, Type> ReplaceableAround(const Schema& schema, FieldId id, Type type) {
  std::vector<const Field*> steps = schema.PathTo(id);
  for (; steps.size() > 1 && steps[steps.size() - 2]->type.id != TypeId::kStruct; steps.pop_back()) {
    Type container = steps[steps.size() - 2]->type;
    std::ranges::find(container.fields, steps.back()->id, &Field::id)->type = std::move(type);
    type = std::move(container);
  }
  return {steps.back(), std::move(type)};
}

// The versions of deleted keys are kept under the ids of the key's columns and the version's.
bool HasTombstonesBy(const TableMetadata& table, const std::string& path) {
  std::vector<std::string> names = Split(GetString(table.properties, kKeyProperty), ',');
  names.emplace_back(GetString(table.properties, kOrderByProperty));
  const auto is_it = [&](const std::string& name) { return MatchName(name) == MatchName(path); };
  const auto has_some = [](const auto& stream) { return !ParseKeyedProgress(stream.second.keyed).tombstones.empty(); };
  return std::ranges::any_of(names, is_it) && std::ranges::any_of(ReadProgress(table), has_some);
}

// Converts one top-level column by the rules that --schema has for input.
class ColumnConverter {
 public:
  ColumnConverter(const Field& before, const Field& after, std::string source)
      : before_(std::make_shared<Schema>(Schema{.fields = {before}})),
        inference_({.schema = {.fields = {after}},
                    .format_version = kNewestFormatVersion,
                    .last_column_id = INT32_MAX,
                    .declared = {.fields = {after}}}),
        layout_(inference_.layout()),
        origin_(std::make_shared<Origin>(
            Origin{.name = std::move(source), .format = std::make_shared<InputFormat>(Framing::kRows)})) {}

  void Convert(const Batch& column, const std::function<void(const Batch&)>& consume) {
    for (Chunk chunk{.origin = origin_, .rows = column, .schema = before_}; chunk.size() > 0;) {
      const Piece piece = decoder_.Decode(chunk, layout_, INT64_MAX);
      if (piece.misfit_follows) {
        const BadRecord bad = decoder_.Teach(chunk, piece.extent.size, 1, inference_);
        Fail(ErrorKind::kInvalid, "the new type cannot hold {} exactly (in {}), so the table is as it was",
             Quote(bad.raw), origin_->name);
      }
      consume(piece.rows);
      chunk.rows = chunk.rows->Slice(piece.records);
    }
  }

 private:
  std::shared_ptr<const Schema> before_;
  Inference inference_;
  std::shared_ptr<const Layout> layout_;
  std::shared_ptr<Origin> origin_;
  Decoder decoder_{int64_t{1} << 22};
};

// Rewrites the table on each attempt. Work on a file is kept while the file, its deletes and the schema stay the same,
// so a retype finishes beside a stream that appends.
class Retyping {
 public:
  Retyping(std::string path, Type type, int64_t memory_limit)
      : path_(std::move(path)), type_(std::move(type)), memory_limit_(memory_limit) {}

  int64_t rows() const { return rows_; }
  bool has_new_id() const { return has_new_id_; }

  void Stage(Attempt& attempt) {
    const Table before = attempt.Preview();
    const Schema& schema = before.metadata().schema();
    const Field* old = schema.FindField(path_);
    if (old == nullptr) Fail(ErrorKind::kUsage, "{} has no column {}", before.Label(), Quote(path_));
    rows_ = 0;
    has_new_id_ = old->type != type_ && !CanPromote(old->type, type_);
    if (!has_new_id_) {
      AlterColumns({column::Widen{path_, type_}})(attempt);
      return;
    }
    const Field& top = *schema.PathTo(old->id).front();
    CheckRewritable(before, top, *old);
    const auto [replaced, type] = ReplaceableAround(schema, old->id, type_);
    try {
      AlterColumns(ReplacementEdits(schema, *replaced, type))(attempt);
    } catch (const Error& error) {
      throw error.At(Format("a retype replaces column {} with a new one", Quote(path_)));
    }
    RewriteFiles(attempt, before, static_cast<int>(&top - schema.fields.data()));
  }

 private:
  void CheckRewritable(const Table& table, const Field& top, const Field& column) const {
    for (const auto& [name, ref] : table.metadata().refs) {
      if (ref.is_tag || name == kMainBranch) continue;
      Fail(ErrorKind::kUsage, "cannot retype {}: the branch {} shares the schema, and would lose the column's values",
           Quote(path_), Quote(name));
    }
    if (std::ranges::contains(table.metadata().spec().fields, column.id, &PartitionField::source_id)) {
      Fail(ErrorKind::kUsage, "cannot retype {}: the table is partitioned by it", Quote(path_));
    }
    ForEachField({top}, [&](const Field& field) {
      if (field.type.id != TypeId::kVariant || field.id == column.id) return;
      Fail(ErrorKind::kUsage, "cannot retype {}: the variant beside it would not come through unchanged", Quote(path_));
    });
  }

  void RewriteFiles(Attempt& attempt, const Table& before, int column) {
    const Table after = attempt.Preview();
    if (!std::exchange(schema_, after.metadata().schema()).SameColumns(after.metadata().schema())) outputs_.clear();
    std::vector<FileTask> tasks;
    std::vector<std::string> keys;
    PlanScan(before, {.snapshot = before.metadata().Head()}, [&](FileTask& task) {
      std::string& key = keys.emplace_back(task.data.file.location);
      for (const auto& deletes : task.deletes)
        key += Format(" {}@{}", deletes->file.location, deletes->file.content_offset.value_or(0));
      outputs_.try_emplace(key);
      tasks.push_back(std::move(task));
      return true;
    });
    if (tasks.empty()) return;
    const TaskReader reader(before, WithLineage(before.metadata().schema(), before.metadata()));
    attempt.runtime().executor->ParallelFor(tasks.size(), [&](size_t index) {
      std::shared_ptr<NewFiles>& output = outputs_.at(keys[index]);
      if (!output) output = RewriteFile(reader, tasks[index], before, after, column);
    });

    SnapshotBuilder snapshot(attempt);
    std::vector<DataFile> added;
    for (const auto& [task, key] : std::views::zip(tasks, keys)) {
      snapshot.Remove({&task.data.file, 1});
      attempt.Refer(outputs_.at(key));
      added.append_range(outputs_.at(key)->files());
    }
    for (const DataFile& file : added) rows_ += file.record_count;
    snapshot.Add(added);
    snapshot.Stage(Operation::kOverwrite, {{std::string(kRetypedKey), path_}});
  }

  std::shared_ptr<NewFiles> RewriteFile(const TaskReader& reader, const FileTask& task, const Table& before,
                                        const Table& after, int column) const {
    const Schema schema = WithLineage(after.metadata().schema(), after.metadata());
    const std::shared_ptr<arrow::Schema> arrow_schema = ToArrowSchema(schema);
    ColumnConverter converter(before.metadata().schema().fields[column], schema.fields[column],
                              task.data.file.location);
    const Runtime& runtime = after.runtime();
    FanoutWriter writer(WriteTargetOf(after, schema), runtime.random->Uuid(),
                        memory_limit_ / 2 / runtime.executor->concurrency());
    reader.Read(task, [&](const Batch& rows) {
      int64_t done = 0;
      converter.Convert(Unwrap(rows->SelectColumns({column})), [&](const Batch& converted) {
        arrow::ArrayVector columns = rows->Slice(done, converted->num_rows())->columns();
        columns[column] = converted->column(0);
        writer.Write(arrow::RecordBatch::Make(arrow_schema, converted->num_rows(), std::move(columns)));
        done += converted->num_rows();
      });
    });
    auto files = std::make_shared<NewFiles>(after.version().storage);
    files->Add(writer.Close());
    return files;
  }

  std::string path_;
  Type type_;
  int64_t memory_limit_;
  int64_t rows_ = 0;
  bool has_new_id_ = false;
  Schema schema_;  // Of the outputs.
  std::map<std::string, std::shared_ptr<NewFiles>> outputs_;
};

}  // namespace

int64_t RetypeColumn(Table& table, const std::string& path, const Type& type, int64_t memory_limit) {
  Retyping retyping(path, type, memory_limit);
  const RetryPolicy retry =
      CommitRetryPolicy(table, {.retries = 100, .min_wait = Milliseconds(10), .max_wait = Milliseconds(100)});
  Commit(table, [&](Attempt& attempt) { retyping.Stage(attempt); }, retry);
  if (retyping.has_new_id() && HasTombstonesBy(table.metadata(), path)) {
    Log(LogLevel::kWarning,
        "the versions of the keys deleted so far no longer count, so an older change can bring such a key back");
  }
  return retyping.rows();
}

}  // namespace calve
