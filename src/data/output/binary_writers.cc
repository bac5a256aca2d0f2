#include "data/output/binary_writers.h"

#include <arrow/array/array_nested.h>
#include <arrow/array/builder_binary.h>
#include <arrow/extension/json.h>
#include <arrow/extension/uuid.h>
#include <arrow/io/interfaces.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>
#include <parquet/arrow/writer.h>

#include "data/arrow_columns.h"
#include "data/arrow_status.h"
#include "data/variant.h"

namespace calve {
namespace {

// The field with each uuid in it marked as one, which a plain 16-byte binary would not tell a reader, and each variant
// as JSON text.
std::shared_ptr<arrow::Field> ExportedField(const Type& type, const std::shared_ptr<arrow::Field>& field) {
  if (type.id == TypeId::kUuid) return field->WithType(arrow::extension::uuid());
  if (type.id == TypeId::kVariant) return field->WithType(arrow::extension::json());
  if (!type.is_nested()) return field;
  arrow::FieldVector children = (type.id == TypeId::kMap ? field->type()->field(0) : field)->type()->fields();
  for (size_t i = 0; i < children.size(); ++i) children[i] = ExportedField(type.fields[i].type, children[i]);
  if (type.id == TypeId::kStruct) return field->WithType(arrow::struct_(children));
  if (type.id == TypeId::kList) return field->WithType(arrow::list(children[0]));
  return field->WithType(std::make_shared<arrow::MapType>(children[0], children[1]));
}

std::shared_ptr<arrow::Schema> ExportedSchema(const Schema& schema) {
  arrow::FieldVector fields;
  for (const Field& field : schema.fields) fields.push_back(ExportedField(field.type, ToArrowField(field)));
  return arrow::schema(std::move(fields));
}

std::shared_ptr<arrow::ArrayData> VariantsAsJson(const arrow::ArrayData& variants) {
  const arrow::StructArray column(variants.Copy());
  const CellBytes metadata(*column.field(0)->data());
  const CellBytes values(*column.field(1)->data());
  arrow::StringBuilder texts;
  std::string text;
  for (int64_t row = 0; row < column.length(); ++row) {
    text.clear();
    // A required variant in a struct that is null has a cell with nothing in it.
    if (column.IsValid(row) && !metadata[row].empty()) AppendVariantAsJson(metadata[row], values[row], text);
    Check(column.IsNull(row) ? texts.AppendNull() : texts.Append(text));
  }
  return Unwrap(texts.Finish())->data();
}

std::shared_ptr<arrow::ArrayData> Retyped(const arrow::ArrayData& data, const std::shared_ptr<arrow::DataType>& type) {
  const bool is_variant = data.type->id() == arrow::Type::STRUCT && type->id() == arrow::Type::EXTENSION;
  std::shared_ptr<arrow::ArrayData> copy = is_variant ? VariantsAsJson(data) : data.Copy();
  copy->type = type;
  for (int i = 0; i < type->num_fields(); ++i)
    copy->child_data[i] = Retyped(*data.child_data[i], type->field(i)->type());
  return copy;
}

Batch Retyped(const Batch& batch, const std::shared_ptr<arrow::Schema>& schema) {
  arrow::ArrayDataVector columns;
  for (int i = 0; i < batch->num_columns(); ++i) {
    columns.push_back(Retyped(*batch->column_data(i), schema->field(i)->type()));
  }
  return arrow::RecordBatch::Make(schema, batch->num_rows(), std::move(columns));
}

// Holds what Arrow writes until Drain(), so that the sink never throws through Arrow, and a writer destroyed by an
// error cannot add a footer that makes half the rows look like all of them.
class HeldStream final : public arrow::io::OutputStream {
 public:
  explicit HeldStream(ByteSink sink) : sink_(std::move(sink)) {}

  using arrow::io::OutputStream::Write;
  arrow::Status Write(const void* data, int64_t length) override {
    held_.append(static_cast<const char*>(data), length);
    position_ += length;
    return arrow::Status::OK();
  }
  arrow::Result<int64_t> Tell() const override { return position_; }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

  void Drain() {
    sink_(held_);
    held_.clear();
  }

 private:
  ByteSink sink_;
  std::string held_;
  int64_t position_ = 0;
};

class ParquetRowWriter final : public RowWriter {
 public:
  ParquetRowWriter(const Schema& schema, ByteSink sink)
      : schema_(ExportedSchema(schema)), stream_(std::make_shared<HeldStream>(std::move(sink))) {
    parquet::WriterProperties::Builder properties;
    properties.compression(arrow::Compression::ZSTD)->enable_store_decimal_as_integer();
    writer_ =
        Unwrap(parquet::arrow::FileWriter::Open(*schema_, arrow::default_memory_pool(), stream_, properties.build()));
  }

  void Write(const Batch& batch) override {
    if (group_bytes_ >= kRowGroupBytes) {
      Check(writer_->NewBufferedRowGroup());
      group_bytes_ = 0;
    }
    Check(writer_->WriteRecordBatch(*Retyped(batch, schema_)));
    group_bytes_ += arrow::util::TotalBufferSize(*batch);
    stream_->Drain();
  }

  void Finish() override {
    Check(writer_->Close());
    stream_->Drain();
  }

 private:
  static constexpr int64_t kRowGroupBytes = int64_t{128} << 20;

  std::shared_ptr<arrow::Schema> schema_;
  std::shared_ptr<HeldStream> stream_;
  std::unique_ptr<parquet::arrow::FileWriter> writer_;
  int64_t group_bytes_ = 0;
};

class ArrowRowWriter final : public RowWriter {
 public:
  ArrowRowWriter(const Schema& schema, ByteSink sink)
      : schema_(ExportedSchema(schema)), stream_(std::make_shared<HeldStream>(std::move(sink))) {
    auto options = arrow::ipc::IpcWriteOptions::Defaults();
    options.max_recursion_depth = std::numeric_limits<int>::max();  // The schema's own nesting is bounded.
    writer_ = Unwrap(arrow::ipc::MakeStreamWriter(stream_, schema_, options));
  }

  void Write(const Batch& batch) override {
    Check(writer_->WriteRecordBatch(*Retyped(batch, schema_)));
    stream_->Drain();
  }

  void Finish() override {
    Check(writer_->Close());
    stream_->Drain();
  }

 private:
  std::shared_ptr<arrow::Schema> schema_;
  std::shared_ptr<HeldStream> stream_;
  std::shared_ptr<arrow::ipc::RecordBatchWriter> writer_;
};

}  // namespace

std::unique_ptr<RowWriter> MakeParquetRowWriter(const Schema& schema, ByteSink sink) {
  return std::make_unique<ParquetRowWriter>(schema, std::move(sink));
}

std::unique_ptr<RowWriter> MakeArrowRowWriter(const Schema& schema, ByteSink sink) {
  return std::make_unique<ArrowRowWriter>(schema, std::move(sink));
}

}  // namespace calve
