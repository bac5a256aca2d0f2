#include "flink/sink/sink_writer.h"

#include <arrow/array.h>
#include <arrow/c/abi.h>
#include <arrow/c/bridge.h>
#include <arrow/device.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <utility>

#include "data/arrow_status.h"
#include "data/row_filter.h"
#include "flink/sink/writer_result.h"
#include "table/rows/keyed_rows.h"
#include "table/write/data_files.h"

namespace calve {
namespace {

const Field& ColumnNamed(const Table& table, const std::string& name) {
  const std::vector<Field>& fields = table.metadata().schema().fields;
  const auto found = std::ranges::find(fields, name, &Field::name);
  if (found == fields.end()) Fail(ErrorKind::kUsage, "{} has no top-level column {}", table.Label(), Quote(name));
  return *found;
}

// Java reuses its buffers, so there is nothing to release.
void Borrow(ArrowArray& array) {
  array.release = [](ArrowArray* released) { released->release = nullptr; };
  for (ArrowArray* child : std::span(array.children, array.n_children)) Borrow(*child);
}

}  // namespace

SinkWriter::SinkWriter(Table table, const Options& options)
    : table_(std::move(table)),
      target_(std::make_shared<WriteTarget>(WriteTargetOf(table_, table_.metadata().schema()))),
      table_form_(ToArrowSchema(target_->schema)) {
  CheckWriteProperties(target_->properties);
  for (const std::string& name : options.columns) input_.fields.push_back(ColumnNamed(table_, name));
  input_form_ = ToArrowSchema(input_);
  for (const Field& field : target_->schema.fields) {
    const bool can_fill = IsNull(field.write_default) ? !field.required : !field.type.is_nested();
    if (!can_fill && !std::ranges::contains(options.columns, field.name)) {
      Fail(ErrorKind::kUsage, "the rows lack the column {}, which {} requires", Quote(field.name), table_.Label());
    }
  }

  const Runtime one_thread = SystemRuntime(1);
  if (options.key.empty()) {
    appended_.emplace(one_thread, options.memory_bytes);
    return;
  }
  for (const std::string& name : options.key) {
    key_.push_back(ColumnNamed(table_, name).id);
    if (!std::ranges::contains(options.columns, name)) {
      Fail(ErrorKind::kUsage, "the rows lack the key column {} of {}", Quote(name), table_.Label());
    }
  }
  key_ = ResolveKey(target_->schema, std::move(key_));
  if (table_.metadata().format_version < 2) {
    Fail(ErrorKind::kUsage, "rows can be replaced by key only from format version 2 on, and {} has version 1",
         table_.Label());
  }
  // A KeyedWriter is told the limit of a whole ingest, and keeps to about a third of it.
  keyed_.emplace(
      target_->storage, one_thread,
      KeyedWriter::Options{.scratch_folder = PendingFolderOf(table_), .memory_limit = options.memory_bytes * 3});
}

Batch SinkWriter::Import(ArrowArray& rows) const {
  Borrow(rows);
  const Batch given =
      Unwrap(Unwrap(arrow::ImportRecordBatch(&rows, input_form_))->CopyTo(arrow::default_cpu_memory_manager()));
  arrow::ArrayVector columns;
  for (const Field& field : target_->schema.fields) {
    const auto at = std::ranges::find(input_.fields, field.id, &Field::id) - input_.fields.begin();
    if (at == std::ssize(input_.fields)) {
      columns.push_back(ConstantColumn(field.type, field.write_default, given->num_rows()));
      continue;
    }
    const arrow::Status status = columns.emplace_back(given->column(static_cast<int>(at)))->ValidateFull();
    if (!status.ok()) Fail(ErrorKind::kInvalid, "the column {}: {}", Quote(field.name), status.message());
    if (columns.back()->null_count() > 0 && std::ranges::contains(key_, field.id)) {
      Fail(ErrorKind::kInvalid, "the key column {} is null", Quote(field.name));
    }
  }
  return arrow::RecordBatch::Make(table_form_, given->num_rows(), std::move(columns));
}

void SinkWriter::Write(ArrowArray& rows, std::span<const uint8_t> deletes) {
  try {
    const Batch batch = Import(rows);
    Assert(deletes.empty() || std::ssize(deletes) == batch->num_rows(), "each row has a kind");
    if (keyed_) {
      WriteChanges(batch, deletes);
    } else if (deletes.empty()) {
      appended_->Write(target_, batch);
    } else {
      Fail(ErrorKind::kUsage, "an update or a delete needs a key, and the sink has none");
    }
  } catch (const Error& error) {
    throw error.At(Format("cannot write to {}", table_.Label()));
  }
}

void SinkWriter::WriteChanges(const Batch& rows, std::span<const uint8_t> deletes) {
  auto changes = std::make_shared<Changes>(Changes{.key = key_});
  changes->kinds.assign(rows->num_rows(), ChangeKind::kUpsert);
  Batch whole = rows;
  if (!deletes.empty()) {
    std::vector<uint8_t> is_whole(deletes.size(), 1);
    for (size_t at = 0; at < deletes.size(); ++at) {
      if (deletes[at] == 0) continue;
      is_whole[at] = 0;
      changes->kinds[at] = ChangeKind::kDelete;
    }
    whole = KeepRows(rows, is_whole);
    changes->partial = KeepRows(rows, deletes);
  }
  keyed_->Admit(target_, std::move(whole), std::move(changes))();
}

std::optional<std::string> SinkWriter::Finish() {
  WriterResult result{.schema_id = target_->schema.id, .spec_id = target_->spec.id};
  if (keyed_) {
    result.keys = keyed_->Close(result.files);
  } else {
    result.files = appended_->Close();
  }
  if (result.files.empty() && !result.keys) return std::nullopt;
  return EncodeResult(table_.metadata(), result);
}

}  // namespace calve
