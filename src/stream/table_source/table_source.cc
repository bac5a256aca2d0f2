#include "stream/table_source/table_source.h"

#include <arrow/array/builder_primitive.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <optional>
#include <utility>

#include "base/error.h"
#include "data/arrow_status.h"
#include "stream/commit/checkpoint_commit.h"
#include "stream/table_source/table_positions.h"
#include "table/changelog/change_scan.h"
#include "table/changelog/consumer_tags.h"

namespace calve {
namespace {

std::vector<std::string> IdentifierNamesOf(const Table& table) {
  return table.exists() ? table.metadata().schema().IdentifierNames() : std::vector<std::string>();
}

void MarkRemovals(const ChangeBatch& batch, Chunk& chunk) {
  arrow::BooleanBuilder removes;
  for (const ChangeType type : batch.changes.types) {
    Check(removes.Append(type == ChangeType::kDelete || type == ChangeType::kUpdateBefore));
  }
  const auto schema = std::make_shared<Schema>(*batch.schema);
  schema->fields.push_back(
      {.id = schema->HighestFieldId() + 1, .name = std::string(kRemovalColumn), .type = Primitive(TypeId::kBoolean)});
  chunk.rows = Unwrap(
      chunk.rows->AddColumn(chunk.rows->num_columns(), ToArrowField(schema->fields.back()), Unwrap(removes.Finish())));
  chunk.schema = schema;
}

class TableSource final : public Source {
 public:
  TableSource(TableFeed feed, const Table& destination, const IngestOptions& options)
      : feed_(std::move(feed)),
        table_(feed_.table),
        location_(TableSourceName("table:" + table_.Label())),
        destination_(destination.Label()),
        reset_command_(Format("{} --file {}", ResetCommand(destination, options.stream), ShellWord(location_))),
        order_by_(options.order_by),
        follow_(options.follow),
        feeds_query_(options.query != nullptr),
        options_{.to = feed_.until,
                 .skips_history = !feed_.replays_history,
                 .before_images = feeds_query_,
                 .needs_old_rows = feed_.needs_old_rows,
                 .spill = {.memory_limit = options.memory_limit / 8, .folder = options.spill_folder}},
        pins_(table_, ConsumerOfStream(destination, options.stream),
              TagRetryPolicy(follow_, [this] { return GivesUp(); })) {
    if (!feeds_query_) options_.key = options.key.empty() ? IdentifierNamesOf(destination) : options.key;
    if (destination.exists() && table_.metadata().uuid == destination.metadata().uuid) {
      Fail(ErrorKind::kUsage, "{} cannot be its own source", destination_);
    }
  }

  ~TableSource() override {
    NoteReleased(committed_);
    pins_.Tidy();
  }
  TableSource(const TableSource&) = delete;
  TableSource& operator=(const TableSource&) = delete;

  void BeginPass(PositionBook& positions) override {
    const Milliseconds now = table_.runtime().clock->Monotonic();
    if (is_in_pass_ || ended() || now < next_poll_) return;
    next_poll_ = now + feed_.poll_interval;
    is_in_pass_ = Try([&] {
      if (!scan_) {
        Start(positions);
      } else if (!scan_->cursor().step && !feed_.until) {
        scan_->Extend();
      }
    });
  }

  std::optional<Chunk> Next(bool stopping) override {
    if (refusal_) throw Error(*refusal_);
    if (stopping || !is_in_pass_) return std::nullopt;
    std::optional<ChangeBatch> batch;
    Try([&] { batch = scan_->Next(); });
    is_in_pass_ = batch.has_value();
    if (!batch) return std::nullopt;
    if (feeds_query_) {
      RequireColumns(*batch);
    } else if (options_.key.empty()) {
      RequireInserts(*batch);
    }
    return ChunkOfChanges(std::make_shared<const ChangeBatch>(*std::move(batch)));
  }

  bool ended() const override {
    return scan_ && !is_in_pass_ && (!follow_ || (feed_.until && scan_->cursor().from == feed_.until));
  }

  void Mark(int64_t checkpoint) override {
    if (!taken_) return;
    pins_.Hold(*taken_);
    marks_[checkpoint] = *std::exchange(taken_, std::nullopt);
  }

  // While changes flow, each new pin takes the old ones away in its own commit.
  void Release(int64_t checkpoint) override {
    if (marks_.empty()) pins_.Tidy();
    NoteReleased(checkpoint);
  }

  void NoteCommitted(int64_t checkpoint) override { committed_ = checkpoint; }
  void ReportTo(IngestMonitor& monitor) override { monitor_ = &monitor; }

  void Rewind() override {
    scan_.reset();
    taken_.reset();
    refusal_.reset();
    marks_.clear();
    is_in_pass_ = false;
    next_poll_ = Milliseconds::min();
  }

 private:
  // A stream that follows waits out an outage.
  bool Try(const std::function<void()>& work) {
    bool has_worked = true;
    try {
      work();
    } catch (const Error& error) {
      if (!follow_ || error.kind() != ErrorKind::kUnavailable) throw;
      has_worked = false;
    }
    if (monitor_ != nullptr) monitor_->source_reachable = has_worked;
    return has_worked;
  }

  // After a request to stop, the last checkpoint's pin still gets a few seconds.
  bool GivesUp() {
    if (monitor_ == nullptr || !monitor_->stopping()) return false;
    const Milliseconds now = table_.runtime().clock->Monotonic();
    if (!stopped_at_) stopped_at_ = now;
    return now - *stopped_at_ > Milliseconds(5000);
  }

  void NoteReleased(int64_t checkpoint) {
    for (; !marks_.empty() && marks_.begin()->first <= checkpoint; marks_.erase(marks_.begin())) {
      pins_.NoteCommitted(marks_.begin()->second);
    }
  }

  // A table that was renamed keeps the entry of its old name.
  const FilePosition* FindPosition(const PositionBook& positions) const {
    if (const FilePosition* position = FindPositionIn(table_, positions.all())) return position;
    if (positions.Find(location_) == nullptr) return nullptr;
    Fail(ErrorKind::kNotFound,
         "the table {} has been replaced by another of the same name. Run `{} --to earliest` to add the new one's rows "
         "to {}, or give --mode overwrite to replace what that holds",
         table_.Label(), reset_command_, destination_);
  }

  void Start(PositionBook& positions) {
    table_.Refresh();
    const FilePosition* position = FindPosition(positions);
    ChangeCursor cursor = position != nullptr ? ParseCursor(position->cursor) : ChangeCursor();
    if (position != nullptr) location_ = position->location;
    changes_ = position != nullptr ? position->lines : 0;
    if (position == nullptr && feed_.after) {
      cursor = {.table_uuid = table_.metadata().uuid, .from = feed_.after};
      taken_ = cursor;
      positions.Set({.location = location_, .cursor = SerializeCursor(cursor)});
    }
    if (cursor.step && !options_.key.empty()) RekeyStep(*cursor.step);
    try {
      scan_.emplace(table_, cursor, options_);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kNotFound) throw error.At(Format("cannot go on loading {}", destination_));
      throw;
    }
  }

  // Under another key a delete may follow the insert that replaces it. Changes by key can safely come twice.
  void RekeyStep(ChangeCursor::Step& step) const {
    const std::vector<FieldId> key = KeyByNames(table_, table_.metadata().SchemaById(step.schema_id), options_.key);
    if (std::exchange(step.key, key) != key) step.taken = 0;
  }

  void RequireInserts(const ChangeBatch& batch) {
    if (std::ranges::count(batch.changes.types, ChangeType::kInsert) == batch.size()) return;
    refusal_.emplace(ErrorKind::kInvalid,
                     Format("snapshot {} of {} deletes or updates rows, and {} has no key to find them by. Give --key, "
                            "or load it afresh with --mode overwrite, or skip all that it holds with `{} --to latest`",
                            batch.snapshot_id(), table_.Label(), destination_, reset_command_));
    throw Error(*refusal_);
  }

  // It would otherwise be null from here on.
  void RequireColumns(const ChangeBatch& batch) {
    for (const std::string& name : feed_.columns) {
      if (batch.schema->FindField(name) != nullptr) continue;
      refusal_.emplace(ErrorKind::kInvalid,
                       Format("{} has no column {} in snapshot {}", table_.Label(), Quote(name), batch.snapshot_id()));
      throw Error(*refusal_);
    }
  }

  std::shared_ptr<const DeleteMarks> DeletesIn(const ChangeBatch& batch) const {
    auto deletes = std::make_shared<DeleteMarks>();
    for (const ChangeType type : batch.changes.types) deletes->marks.push_back(type == ChangeType::kDelete);
    std::vector<FieldId> counted = batch.start.step->key;
    if (const Field* version = batch.schema->FindField(order_by_)) counted.push_back(version->id);
    const Schema selected = SelectFields(*batch.schema, counted);
    for (int column = 0; column < std::ssize(batch.schema->fields); ++column) {
      if (selected.FindField(batch.schema->fields[column].id) != nullptr) deletes->columns.push_back(column);
    }
    return deletes;
  }

  Chunk ChunkOfChanges(const std::shared_ptr<const ChangeBatch>& batch) {
    auto origin = std::make_shared<Origin>(Origin{.name = location_, .format = format_});
    origin->taken.position().lines = changes_;
    changes_ += batch->size();
    Chunk chunk{.origin = std::move(origin), .rows = batch->changes.rows, .schema = batch->schema};
    if (std::ranges::count(batch->changes.types, ChangeType::kInsert) != batch->size() && feeds_query_) {
      MarkRemovals(*batch, chunk);
    } else if (std::ranges::contains(batch->changes.types, ChangeType::kDelete)) {
      chunk.deletes = DeletesIn(*batch);
    }
    chunk.position_before = [this, batch, end = changes_](size_t left) {
      taken_ = batch->After(batch->size() - static_cast<int64_t>(left));
      return FilePosition{
          .location = location_, .lines = end - static_cast<int64_t>(left), .cursor = SerializeCursor(*taken_)};
    };
    return chunk;
  }

  TableFeed feed_;
  Table table_;
  std::string location_;
  std::string destination_;
  std::string reset_command_;
  std::string order_by_;
  bool follow_;
  bool feeds_query_;
  ChangeOptions options_;
  CursorPins pins_;
  std::shared_ptr<const InputFormat> format_ = std::make_shared<InputFormat>(Framing::kRows);
  IngestMonitor* monitor_ = nullptr;
  std::optional<Milliseconds> stopped_at_;

  std::optional<ChangeScan> scan_;
  bool is_in_pass_ = false;
  Milliseconds next_poll_ = Milliseconds::min();
  int64_t changes_ = 0;  // Handed out, in all runs.
  std::optional<Error> refusal_;

  std::optional<ChangeCursor> taken_;  // Since the last mark. The writer whose turn it is sets it.
  std::map<int64_t, ChangeCursor> marks_;
  std::atomic<int64_t> committed_ = 0;
};

}  // namespace

IngestOptions InheritFromSourceTables(IngestOptions options, const Table& destination) {
  if (destination.exists()) return options;
  const bool inherits_key = options.key.empty();
  for (const std::string& name : options.sources) {
    if (!IsTableSource(name)) continue;
    const Table source = LoadSourceTable(name, destination);
    if (MinFormatVersion(StructType(source.metadata().schema().fields)) > 2) {
      options.properties.try_emplace("format-version", "3");
    }
    std::vector<std::string> key = IdentifierNamesOf(source);
    if (!inherits_key || key.empty()) continue;
    // Rows of two sources that share a key would replace each other.
    if (options.sources.size() > 1) {
      Fail(ErrorKind::kUsage, "{} has a key and is one of several sources. Say by --key what identifies a row of {}",
           source.Label(), destination.Label());
    }
    options.key = std::move(key);
  }
  return options;
}

std::unique_ptr<Source> OpenTableSource(const std::string& name, const Table& destination,
                                        const IngestOptions& options) {
  return OpenTableFeed({.table = LoadSourceTable(name, destination)}, destination, options);
}

std::unique_ptr<Source> OpenTableFeed(TableFeed feed, const Table& destination, const IngestOptions& options) {
  return std::make_unique<TableSource>(std::move(feed), destination, options);
}

}  // namespace calve
