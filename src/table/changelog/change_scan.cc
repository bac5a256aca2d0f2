#include "table/changelog/change_scan.h"

#include <arrow/array/builder_binary.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <array>
#include <deque>
#include <tuple>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "data/arrow_status.h"
#include "table/changelog/retyped_columns.h"
#include "table/changelog/step_reader.h"
#include "table/commit/summary.h"
#include "table/scan/time_travel.h"

namespace calve {
namespace {

// The ids are those that the spec reserves.
std::array<Field, 2> ChangelogColumns() {
  return {Field{.id = 2147483543, .name = "_change_type", .type = Primitive(TypeId::kString), .required = true},
          Field{.id = 2147483541, .name = "_commit_snapshot_id", .type = Primitive(TypeId::kLong), .required = true}};
}

}  // namespace

std::string_view ToString(ChangeType type) {
  constexpr std::array<std::string_view, 4> kNames = {"INSERT", "DELETE", "UPDATE_BEFORE", "UPDATE_AFTER"};
  return kNames.at(std::to_underlying(type));
}

Schema ChangelogSchema(Schema schema) {
  for (const Field& column : ChangelogColumns()) {
    if (std::ranges::contains(schema.fields, column.name, &Field::name)) {
      Fail(ErrorKind::kUsage, "the table has a column {} of its own. Rename it, or use the Debezium form", column.name);
    }
    schema.fields.push_back(column);
  }
  return schema;
}

std::vector<FieldId> KeyByNames(const Table& table, const Schema& schema, const std::vector<std::string>& names) {
  std::vector<FieldId> key;
  for (const std::string& name : names) {
    const Field* field = schema.FindField(name);
    if (field == nullptr) Fail(ErrorKind::kUsage, "{} has no column {} for the key", table.Label(), Quote(name));
    key.push_back(field->id);
  }
  return key;
}

ChangeCursor ChangeBatch::After(int64_t count) const {
  if (ends_step && count == size()) {
    return {.table_uuid = start.table_uuid, .steps = start.steps + 1, .from = snapshot_id()};
  }
  ChangeCursor cursor = start;
  cursor.step.value().taken += count;
  return cursor;
}

Batch ChangeBatch::Labelled() const {
  arrow::StringBuilder types;
  for (const ChangeType type : changes.types) Check(types.Append(ToString(type)));
  arrow::ArrayVector columns = changes.rows->columns();
  columns.push_back(Unwrap(types.Finish()));
  columns.push_back(ConstantColumn(Primitive(TypeId::kLong), snapshot_id(), size()));
  return arrow::RecordBatch::Make(ToArrowSchema(ChangelogSchema(*schema)), size(), std::move(columns));
}

class ChangeScan::State {
 public:
  State(Table table, ChangeCursor start, ChangeOptions options)
      : table_(std::move(table)),
        options_(std::move(options)),
        cursor_(std::move(start)),
        storage_(table_.version().storage),
        positions_(*storage_) {
    if (!cursor_.table_uuid.empty() && cursor_.table_uuid != metadata().uuid) {
      Fail(ErrorKind::kNotFound, "the table {} has been replaced by another of the same name", table_.Label());
    }
    cursor_.table_uuid = metadata().uuid;
    Plan();
  }

  const Table& table() const { return table_; }
  const std::shared_ptr<const Schema>& schema() const { return schema_; }
  const ChangeCursor& cursor() const { return cursor_; }

  void Extend() {
    Assert(!cursor_.step, "no step is under way");
    table_.Refresh();
    Plan();
  }

  std::optional<ChangeBatch> Next() {
    if (!cursor_.step) {
      if (targets_.empty()) return std::nullopt;
      cursor_.step = StepTo(targets_.front());
      targets_.pop_front();
    }
    try {
      return Read();
    } catch (const Error& error) {
      step_.reset();
      throw error.At(Format("cannot read the changes of {} in snapshot {}", table_.Label(), cursor_.step->to));
    }
  }

 private:
  struct OpenStep {
    ChangeBatch blank;
    std::unique_ptr<StepReader> reader;  // Null if the step changes no row.
    std::optional<ChangeRows> ahead;     // So that the last batch is known to be the last.
  };

  const TableMetadata& metadata() const { return table_.metadata(); }

  const Snapshot* Require(std::optional<SnapshotId> id) const {
    return id ? ChooseSnapshot(table_, {.snapshot_id = id}).snapshot : nullptr;
  }

  // An older schema may have types that are too narrow for a newer snapshot's files.
  const Schema& ChooseSchema(const Snapshot* start) const {
    if (!options_.to) return metadata().schema();
    const Snapshot* newer = Require(options_.to);
    const auto age = [](const Snapshot* at) { return std::tie(at->sequence_number, at->timestamp_ms); };
    if (start != nullptr && age(start) > age(newer)) newer = start;
    return *ChooseSnapshot(table_, {.snapshot_id = newer->id}).schema;
  }

  void Plan() {
    const Snapshot* end = options_.to ? Require(options_.to) : metadata().Head();
    const std::optional<SnapshotId> start = cursor_.step ? cursor_.step->to : cursor_.from;
    const Schema& schema = ChooseSchema(Require(start));
    if (!schema_ || schema_->id != schema.id) schema_ = std::make_shared<Schema>(schema);
    key_ = options_.key.empty() ? schema_->identifier_field_ids : KeyByNames(table_, *schema_, options_.key);

    targets_.clear();
    const Snapshot* at = end;
    for (; at != nullptr && at->id != start && targets_.size() < metadata().snapshots.size();
         at = metadata().ParentOf(*at)) {
      targets_.push_front(at->id);
    }
    const bool is_one_step = start ? at == nullptr || at->id != start : options_.skips_history;
    if (is_one_step && end != nullptr) targets_ = {end->id};
  }

  const Schema& OwnSchemaOf(SnapshotId id) const { return *ChooseSnapshot(table_, {.snapshot_id = id}).schema; }

  // Only its own columns give the values of a snapshot from before a retype.
  ChangeCursor::Step StepTo(SnapshotId to) const {
    const Schema& own = OwnSchemaOf(to);
    if (!FindRetypedColumn(metadata(), own, *schema_)) return {.to = to, .schema_id = schema_->id, .key = key_};
    std::vector<FieldId> key;
    for (const FieldId id : key_) {
      const Field* field = own.FindField(id) != nullptr ? own.FindField(id) : own.FindField(schema_->NameOf(id));
      if (field == nullptr) return {.to = to, .schema_id = own.id, .key = own.identifier_field_ids};
      key.push_back(field->id);
    }
    return {.to = to, .schema_id = own.id, .key = std::move(key)};
  }

  // No one schema reads both sides of a gap with a retype in it, so what it removes is known only by key.
  void CheckRemovalsAcrossGap(const Schema& schema) const {
    const Schema& start = OwnSchemaOf(cursor_.from.value());
    std::optional<std::string> column = FindRetypedColumn(metadata(), start, schema);
    if (!column) column = FindRetypedColumn(metadata(), schema, start);
    if (!column) return;
    const std::vector<FieldId>& key = cursor_.step.value().key;
    if (options_.needs_old_rows || key.empty() ||
        std::ranges::any_of(key, [&](FieldId id) { return start.FindField(id) == nullptr; })) {
      Fail(ErrorKind::kInvalid,
           "column {} has another type in snapshot {}, and no chain of commits leads from there, so the rows cannot be "
           "compared. Start again from the present rows: as a new consumer, or for a copy with --mode overwrite",
           Quote(*column), cursor_.from.value());
    }
    if (!options_.before_images) return;
    Log(LogLevel::kWarning,
        Format("column {} has another type in snapshot {}, and no chain of commits leads from there: its rows come "
               "as updates and deletes, with null for their earlier value",
               Quote(*column), cursor_.from.value()));
  }

  OpenStep Open() {
    const ChangeCursor::Step& step = *cursor_.step;
    const Snapshot& to = *Require(step.to);
    OpenStep open;
    if (step.schema_id == schema_->id) {
      step_schema_ = schema_;
    } else if (!step_schema_ || step_schema_->id != step.schema_id) {
      step_schema_ = std::make_shared<Schema>(metadata().SchemaById(step.schema_id));
    }
    open.blank.schema = step_schema_;
    open.blank.changes.rows = Unwrap(arrow::RecordBatch::MakeEmpty(ToArrowSchema(*open.blank.schema)));
    open.blank.timestamp_ms = to.timestamp_ms;
    open.blank.sequence_number = to.sequence_number;
    // Upkeep that converts equality deletes must call itself a delete, for other writers' checks.
    const bool keeps_rows =
        to.operation == Operation::kReplace || to.summary.contains(kUpkeepStepKey) || to.summary.contains(kRetypedKey);
    const bool is_gap = to.parent_id != cursor_.from;
    if (keeps_rows && cursor_.from && !is_gap) return open;

    std::vector<ChangedFile> files = differ_.Diff(table_, Require(cursor_.from), to);
    if (is_gap && std::ranges::any_of(files, [](const ChangedFile& file) { return file.before.has_value(); })) {
      CheckRemovalsAcrossGap(*step_schema_);
    }
    StepRequest request{.schema = *open.blank.schema,
                        .key = step.key,
                        .before_images = options_.before_images,
                        .skip = step.taken,
                        .spill = options_.spill};
    open.reader = std::make_unique<StepReader>(table_, std::move(files), std::move(request), positions_);
    open.ahead = open.reader->Next();
    return open;
  }

  ChangeBatch Read() {
    if (!step_) step_ = Open();
    ChangeBatch batch = step_->blank;
    batch.start = cursor_;
    if (step_->ahead) {
      ChangeRows changes = *std::exchange(step_->ahead, step_->reader->Next());
      if (changes.rows) batch.changes = std::move(changes);
    }
    batch.ends_step = !step_->ahead;
    if (batch.ends_step) step_.reset();
    cursor_ = batch.After(batch.size());
    return batch;
  }

  Table table_;
  ChangeOptions options_;
  ChangeCursor cursor_;
  std::shared_ptr<const Schema> schema_;
  std::shared_ptr<const Schema> step_schema_;  // Of the last step that was opened.
  std::vector<FieldId> key_;
  std::deque<SnapshotId> targets_;  // Of the steps that have not begun.
  FileDiffer differ_;
  std::shared_ptr<Storage> storage_;
  PositionDeletes positions_;
  std::optional<OpenStep> step_;
};

ChangeScan::ChangeScan(Table table, ChangeCursor start, ChangeOptions options)
    : state_(std::make_unique<State>(std::move(table), std::move(start), std::move(options))) {}

ChangeScan::~ChangeScan() = default;

const Table& ChangeScan::table() const { return state_->table(); }
const std::shared_ptr<const Schema>& ChangeScan::schema() const { return state_->schema(); }
const ChangeCursor& ChangeScan::cursor() const { return state_->cursor(); }
std::optional<ChangeBatch> ChangeScan::Next() { return state_->Next(); }
void ChangeScan::Extend() { state_->Extend(); }

}  // namespace calve
