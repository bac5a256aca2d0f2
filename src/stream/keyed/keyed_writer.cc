#include "stream/keyed/keyed_writer.h"

#include <arrow/record_batch.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "base/error.h"
#include "data/arrow_columns.h"
#include "data/deletes/delete_writers.h"
#include "data/row_filter.h"
#include "data/row_keys.h"
#include "spec/encryption.h"
#include "stream/keyed/patches.h"
#include "table/rows/index/row_versions.h"
#include "table/rows/keyed_rows.h"

namespace calve {
namespace {

// Shares of the memory limit. The index takes what these and the chunks leave.
constexpr int64_t kRowShare = 4;
constexpr int64_t kPatchShare = 16;
constexpr int64_t kLogShare = 64;

// The keys and versions of a batch, taken one after the other.
struct KeyCursor {
  KeyCursor(const Schema& schema, const Changes& changes, const arrow::RecordBatch& rows)
      : keys(schema, changes.key, rows), versions(schema, changes.order_by, rows), count(rows.num_rows()) {}

  RowKeys keys;
  RowVersions versions;
  int64_t count;
  int64_t next = 0;
};

KeyLogPiece KeysInOrder(const Schema& schema, const Batch& rows, const Changes& changes) {
  std::optional<KeyCursor> whole;
  std::optional<KeyCursor> partial;
  if (rows) whole.emplace(schema, changes, *rows);
  if (changes.partial) partial.emplace(schema, changes, *changes.partial);
  KeyLogPiece piece{.kinds = changes.kinds};
  piece.keys.ends.reserve(piece.kinds.size());
  for (const ChangeKind kind : piece.kinds) {
    std::optional<KeyCursor>& from = kind == ChangeKind::kUpsert ? whole : partial;
    const bool has_key = kind != ChangeKind::kTruncate;
    Assert(!has_key || (from && from->next < from->count), "each change has its row");
    piece.keys.Add(has_key ? from->keys[from->next] : "");
    if (changes.order_by != 0) piece.versions.Add(has_key ? from->versions[from->next] : "");
    if (has_key) ++from->next;
  }
  Assert(!whole || whole->next == whole->count, "each row has its change");
  piece.keys.bytes.shrink_to_fit();
  return piece;
}

}  // namespace

KeyedWriter::KeyedWriter(std::shared_ptr<Storage> storage, const Runtime& runtime, Options options)
    : storage_(std::move(storage)),
      runtime_(runtime),
      options_(std::move(options)),
      rows_(runtime, options_.memory_limit / kRowShare),
      patch_rows_(runtime, options_.memory_limit / kPatchShare) {}

KeyedWriter::~KeyedWriter() { DeleteFilesOf(*storage_, log_); }

std::function<void()> KeyedWriter::Admit(Target target, Batch rows, std::shared_ptr<const Changes> changes) {
  const std::scoped_lock lock(mutex_);
  if (log_.key.empty()) {
    master_id_ = MasterKeyOf(target->properties);
    log_.key = changes->key;
    log_.order_by = changes->order_by;
  } else if (!changes->key.empty() && (changes->key != log_.key || changes->order_by != log_.order_by)) {
    Fail(ErrorKind::kInvalid, "the records' key has changed to other columns. Name the key with --key");
  }
  log_.changes += std::ssize(changes->kinds);
  return [this, number = admitted_++, target = std::move(target), rows = std::move(rows),
          changes = std::move(changes)] { Write(number, target, rows, *changes); };
}

void KeyedWriter::Write(int64_t number, const Target& target, const Batch& rows, const Changes& changes) {
  KeyLogPiece piece = KeysInOrder(target->schema, rows, changes);
  if (rows && rows->num_rows() > 0) rows_.Write(target, rows, &piece.places);
  if (!changes.patches.empty()) WritePatches(target, changes, piece);
  if (options_.equality_deletes) {
    for (const Batch& batch : {rows, changes.partial}) KeepKeyColumns(target, batch, changes);
  }
  Log(number, std::move(piece));
}

void KeyedWriter::WritePatches(const Target& target, const Changes& changes, KeyLogPiece& piece) {
  std::vector<uint8_t> is_patch;
  for (const ChangeKind kind : changes.kinds) {
    if (kind == ChangeKind::kPatch || kind == ChangeKind::kDelete)
      is_patch.push_back(kind == ChangeKind::kPatch ? 1 : 0);
  }
  for (const Patch& patch : changes.patches) {
    piece.patches.push_back({.unchanged = patch.unchanged, .follows_delete = patch.follows_delete});
    if (patch.old_key) piece.patches.back().old_key = RowKeys(target->schema, changes.key, *patch.old_key)[0];
  }
  std::unique_lock lock(mutex_);
  if (std::exchange(patched_target_, target) != target) {
    patch_target_ = std::make_shared<WriteTarget>(
        ScratchTarget(storage_, target->properties, options_.scratch_folder, target->schema));
  }
  const Target patch_target = patch_target_;
  lock.unlock();
  patch_rows_.Write(patch_target, KeepRows(changes.partial, is_patch), &piece.patch_places);
  Assert(piece.patch_places.size() == piece.patches.size(), "each patch has its row");
}

void KeyedWriter::KeepKeyColumns(const Target& target, const Batch& rows, const Changes& changes) {
  if (!rows || rows->num_rows() == 0) return;
  RowBatches keys = KeyedRows({.schema = target->schema, .batches = {rows}}, changes.key).KeyColumns();
  const std::scoped_lock lock(mutex_);
  if (!keys_target_ || keys_target_->schema.fields != keys.schema.fields) {
    WriteEqualityFiles();
    keys_target_ = std::make_shared<WriteTarget>(WriteTarget{.storage = storage_,
                                                             .table_location = target->table_location,
                                                             .properties = target->properties,
                                                             .schema = std::move(keys.schema)});
  }
  key_column_bytes_ += MemoryOf(*key_columns_.emplace_back(std::move(keys.batches.front())));
  if (key_column_bytes_ > options_.memory_limit / kLogShare) WriteEqualityFiles();
}

void KeyedWriter::WriteEqualityFiles() {
  if (key_columns_.empty()) return;
  log_.equality_files.append_range(
      WriteEqualityDeletes(*keys_target_, runtime_.random->Uuid(), log_.key, key_columns_));
  key_columns_.clear();
  key_column_bytes_ = 0;
}

void KeyedWriter::Log(int64_t number, KeyLogPiece piece) {
  const std::scoped_lock lock(mutex_);
  early_.emplace(number, std::move(piece));
  for (; !early_.empty() && early_.begin()->first == logged_; ++logged_) {
    log_bytes_ += log_.pieces.emplace_back(std::move(early_.extract(early_.begin()).mapped())).memory();
  }
  if (log_bytes_ <= options_.memory_limit / kLogShare) return;
  const std::string location = JoinLocation(options_.scratch_folder, runtime_.random->Uuid() + ".keys");
  WriteLogSegment(*storage_, master_id_, location, log_.pieces);
  log_.segments.push_back(location);
  log_.pieces.clear();
  log_bytes_ = 0;
}

std::shared_ptr<const KeyLog> KeyedWriter::Close(std::vector<DataFile>& files) {
  if (admitted_ == 0) return nullptr;
  Assert(logged_ == admitted_, "every piece has been written");
  WriteEqualityFiles();
  log_.patch_files = patch_rows_.Close(&log_.patch_lanes);
  files.insert_range(files.begin(), rows_.Close(&log_.lanes));
  log_bytes_ = admitted_ = logged_ = 0;
  return std::make_shared<const KeyLog>(std::exchange(log_, {}));
}

}  // namespace calve
