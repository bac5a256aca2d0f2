#include "stream/dead_letters/publish.h"

#include <arrow/builder.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <array>

#include "data/arrow_status.h"
#include "data/file_reader.h"
#include "spec/encryption.h"
#include "storage/encryption/sealing.h"
#include "stream/dead_letters/letters.h"
#include "stream/progress/progress.h"
#include "table/commit/commit.h"
#include "table/commit/snapshot_builder.h"
#include "table/write/data_files.h"
#include "table/write/new_files.h"

namespace calve {
namespace {

// Properties of the dead-letter table. They change only with a snapshot, and neither a rollback nor expiry undoes them.
constexpr std::string_view kLastNumberProperty = "calve.last-letter-number";

std::string PublishedKey(const std::string& stream) { return "calve.published." + stream; }

std::vector<DataFile> CopyLetters(Storage& storage, const StagedLetters& staged, const Table& letters) {
  const DataFile file{.location = staged.location,
                      .record_count = staged.count,
                      .file_size = staged.size,
                      .key_metadata = UnsealBytes(storage, staged.sealed_key, staged.location)};
  const std::unique_ptr<FileReader> reader = OpenFileReader(storage, file, {.projection = LetterSchema()});
  FanoutWriter writer(WriteTargetOf(letters, LetterSchema()), letters.runtime().random->Uuid(), int64_t{32} << 20);
  int64_t number = LastLetterNumber(letters);
  while (const std::optional<FileBatch> batch = reader->Next()) {
    arrow::Int64Builder numbers;
    for (int64_t row = 0; row < batch->rows->num_rows(); ++row) Check(numbers.Append(++number));
    writer.Write(Unwrap(
        batch->rows->SetColumn(kLetterNumber, batch->rows->schema()->field(kLetterNumber), Unwrap(numbers.Finish()))));
  }
  return writer.Close();
}

// The staged file is deleted once its letters are published, and only then may the stream name another. So if it is
// still there after the dead-letter table was loaded, no later file has been published, and the property tells.
void Publish(const Table& table, const std::string& stream, const StagedLetters& staged) {
  Storage& storage = table.storage();
  if (!storage.Stat(staged.location)) return;
  const std::string name(FileNameOf(staged.location));
  Table letters = LetterTableOf(table);
  const auto change = [&](Attempt& attempt) {
    if (GetString(attempt.metadata().properties, PublishedKey(stream)) == name || !storage.Stat(staged.location))
      return;
    if (!attempt.table().exists()) {
      attempt.StageCreation({.schema = LetterSchema(), .properties = ProtectionLike(table.metadata().properties)},
                            attempt.table().NewUuid());
    }
    RequireEncryptedLike(table.metadata().properties, attempt.metadata().properties, letters.Label());
    const auto files = std::make_shared<NewFiles>(letters.version().storage);
    files->Add(CopyLetters(storage, staged, attempt.Preview()));
    attempt.Refer(files);
    const int64_t last = LastLetterNumber(attempt.Preview()) + staged.count;
    SnapshotBuilder snapshot(attempt);
    snapshot.Add(files->files());
    snapshot.Stage(Operation::kAppend);
    attempt.Stage({update::SetProperties{
        {{PublishedKey(stream), name}, {std::string(kLastNumberProperty), std::to_string(last)}}}});
  };
  try {
    Commit(letters, change, RetryPolicy{.retries = 100, .min_wait = Milliseconds(10), .max_wait = Milliseconds(100)});
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kNotFound && !storage.Stat(staged.location)) return;  // Another process did it.
    // The doubt is about the dead-letter table, and the next try settles it.
    throw Error(error.kind() == ErrorKind::kOutcomeUnknown ? ErrorKind::kUnavailable : error.kind(), error.what());
  }
  storage.Delete(std::array{staged.location});
}

}  // namespace

Table LetterTableOf(const Table& table) {
  Table letters = table.Sibling(LetterTableName(table.name()));
  const auto is_there = [&](const Field& field) {
    const Field* found = letters.metadata().schema().FindField(field.id);
    return found != nullptr && found->name == field.name && found->type == field.type;
  };
  if (letters.exists() && !std::ranges::all_of(LetterSchema().fields, is_there)) {
    Fail(ErrorKind::kInvalid, "{} does not have the columns of a dead-letter table. Rename or drop it",
         letters.Label());
  }
  return letters;
}

int64_t LastLetterNumber(const Table& letters) {
  return letters.exists() ? GetInteger(letters.metadata().properties, kLastNumberProperty, 0) : 0;
}

void PublishLetters(const Table& table, const std::optional<std::string>& stream) {
  if (!table.exists()) return;
  for (const auto& [name, progress] : ReadProgress(table.metadata())) {
    if (progress.letters && (!stream || name == *stream)) Publish(table, name, *progress.letters);
  }
}

}  // namespace calve
