#include "stream/dead_letters/letters.h"

#include <arrow/builder.h>
#include <arrow/record_batch.h>
#include <arrow/table_builder.h>

#include <utility>

#include "base/error.h"
#include "data/arrow_status.h"
#include "spec/encryption.h"
#include "storage/encryption/sealing.h"
#include "stream/dead_letters/letter_format.h"
#include "stream/source/kept_message.h"

namespace calve {

const Schema& LetterSchema() {
  static const Schema kSchema = [] {
    Schema schema;
    const auto add = [&](const char* name, TypeId type, const char* doc) {
      const auto id = static_cast<FieldId>(schema.fields.size()) + 1;
      schema.fields.push_back({.id = id, .name = name, .type = Primitive(type), .doc = doc});
    };
    add("number", TypeId::kLong, "Counts up from 1, in the order of arrival");
    add("time", TypeId::kTimestampTz, "When the record was refused");
    add("stream", TypeId::kString, "");
    add("source", TypeId::kString, "");
    add("line", TypeId::kLong, "From 1; in a typed format, the row");
    add("position", TypeId::kLong, "The byte of the source's text, or the row, from 0");
    add("reason", TypeId::kString, "");
    add("raw", TypeId::kBinary, "The record as it came, which a retry decodes");
    add("text", TypeId::kString, "The same, for reading");
    add("format", TypeId::kString, "How the record is to be decoded");
    return schema;
  }();
  return kSchema;
}

TableName LetterTableName(const TableName& table) {
  return {.space = table.space, .name = table.name + "_dead_letters"};
}

LetterWriter::LetterWriter(std::shared_ptr<Storage> storage, const Properties& of_table, std::string folder,
                           std::string stream, Runtime runtime)
    : target_{.storage = std::move(storage),
              .properties = {{"write.data.path", std::move(folder)},
                             {"write.parquet.compression-codec", "zstd"},
                             {"write.target-file-size-bytes", std::to_string(INT64_MAX)}},
              .schema = LetterSchema()},
      stream_(std::move(stream)),
      runtime_(std::move(runtime)) {
  target_.properties.merge(EncryptionPropertiesOf(of_table));
}

LetterWriter::~LetterWriter() = default;

void LetterWriter::Add(const Letter& letter) {
  ++count_;
  waiting_.push_back(letter);
  waiting_bytes_ += letter.raw.size() + (letter.format->names.size() * 32) + 512;
  if (const auto& message = letter.format->message) {
    waiting_bytes_ += message->key ? message->key->size() : 0;
    for (const auto& [name, value] : message->headers) waiting_bytes_ += name.size() + (value ? value->size() : 0);
  }
  if (waiting_bytes_ >= size_t{1} << 20) Flush();
}

void LetterWriter::Flush() {
  if (waiting_.empty()) return;
  const auto builder =
      Unwrap(arrow::RecordBatchBuilder::Make(ToArrowSchema(LetterSchema()), arrow::default_memory_pool()));
  const auto put_text = [&](LetterColumn column, std::string_view text) {
    Check(builder->GetFieldAs<arrow::BinaryBuilder>(column)->Append(text));
  };
  const InputFormat* described = nullptr;
  std::string format;
  for (const Letter& letter : waiting_) {
    if (std::exchange(described, letter.format.get()) != letter.format.get()) format = FormatToJson(*described);
    Check(builder->GetField(kLetterNumber)->AppendNull());
    Check(builder->GetFieldAs<arrow::TimestampBuilder>(kLetterTime)->Append(runtime_.clock->WallMillis() * 1000));
    Check(builder->GetFieldAs<arrow::Int64Builder>(kLetterLine)->Append(letter.line));
    Check(builder->GetFieldAs<arrow::Int64Builder>(kLetterPosition)->Append(letter.position));
    put_text(kLetterStream, stream_);
    put_text(kLetterSource, ReadableText(letter.source));
    put_text(kLetterReason, ReadableText(letter.reason));
    put_text(kLetterRaw, letter.raw);
    put_text(kLetterText, ReadableText(letter.raw));
    put_text(kLetterFormat, format);
  }
  waiting_.clear();
  waiting_bytes_ = 0;
  if (!writer_) writer_ = std::make_unique<FanoutWriter>(target_, runtime_.random->Uuid(), int64_t{16} << 20);
  writer_->Write(Unwrap(builder->Flush()));
}

std::optional<StagedLetters> LetterWriter::Close() {
  Flush();
  if (!writer_) return std::nullopt;
  const std::vector<DataFile> files = std::exchange(writer_, nullptr)->Close();
  Assert(files.size() == 1, "a checkpoint's letters make one file");
  return StagedLetters{
      .location = files[0].location,
      .size = files[0].file_size,
      .count = std::exchange(count_, 0),
      .sealed_key = SealBytes(*target_.storage, MasterKeyOf(target_.properties), files[0].key_metadata)};
}

}  // namespace calve
