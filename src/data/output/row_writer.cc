#include "data/output/row_writer.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include "data/arrow_status.h"
#include "data/output/binary_writers.h"
#include "data/output/column_text.h"
#include "data/output/text_table.h"

namespace calve {
namespace {

constexpr size_t kSinkPieceBytes = size_t{256} << 10;

std::vector<ColumnText> ColumnTexts(const std::vector<Field>& fields, const Batch& batch) {
  std::vector<ColumnText> columns;
  columns.reserve(fields.size());
  for (int i = 0; i < batch->num_columns(); ++i) columns.emplace_back(fields[i].type, batch->column(i));
  return columns;
}

void SendAll(const ByteSink& sink, std::string& text) {
  sink(text);
  text.clear();
}

class JsonRowWriter final : public RowWriter {
 public:
  JsonRowWriter(const Schema& schema, ByteSink sink) : row_type_(StructType(schema.fields)), sink_(std::move(sink)) {}

  void Write(const Batch& batch) override {
    const ColumnText rows(row_type_, Unwrap(batch->ToStructArray()));
    for (int64_t row = 0; row < batch->num_rows(); ++row) {
      rows.AppendJson(row, text_);
      text_ += '\n';
      if (text_.size() >= kSinkPieceBytes) SendAll(sink_, text_);
    }
    SendAll(sink_, text_);
  }

  void Finish() override {}

 private:
  Type row_type_;
  ByteSink sink_;
  std::string text_;
};

// RFC 4180, with a header. Null is an empty field and the empty string is "".
class CsvRowWriter final : public RowWriter {
 public:
  CsvRowWriter(const Schema& schema, ByteSink sink) : fields_(schema.fields), sink_(std::move(sink)) {
    for (const Field& field : fields_) {
      if (&field != &fields_.front()) text_ += ',';
      AppendField(field.name);
    }
    text_ += "\r\n";
  }

  void Write(const Batch& batch) override {
    const std::vector<ColumnText> columns = ColumnTexts(fields_, batch);
    std::string cell;
    for (int64_t row = 0; row < batch->num_rows(); ++row) {
      for (const ColumnText& column : columns) {
        if (&column != &columns.front()) text_ += ',';
        if (column.IsNull(row)) continue;
        cell.clear();
        column.AppendText(row, cell);
        AppendField(cell);
      }
      text_ += "\r\n";
      if (text_.size() >= kSinkPieceBytes) SendAll(sink_, text_);
    }
    SendAll(sink_, text_);
  }

  void Finish() override { SendAll(sink_, text_); }

 private:
  void AppendField(std::string_view field) {
    const auto is_special = [](char c) { return c == ',' || c == '"' || c == '\r' || c == '\n'; };
    if (!field.empty() && std::ranges::none_of(field, is_special)) {
      text_ += field;
      return;
    }
    text_ += '"';
    for (const char c : field) {
      if (c == '"') text_ += '"';
      text_ += c;
    }
    text_ += '"';
  }

  std::vector<Field> fields_;
  ByteSink sink_;
  std::string text_;
};

class TableRowWriter final : public RowWriter {
 public:
  TableRowWriter(const Schema& schema, ByteSink sink)
      : fields_(schema.fields), table_(Headings(schema), std::move(sink)) {}

  void Write(const Batch& batch) override {
    const std::vector<ColumnText> columns = ColumnTexts(fields_, batch);
    for (int64_t row = 0; row < batch->num_rows(); ++row) {
      std::vector<std::string> cells(columns.size());
      for (size_t i = 0; i < columns.size(); ++i) {
        if (columns[i].IsNull(row)) {
          cells[i] = "NULL";
        } else {
          columns[i].AppendText(row, cells[i]);
        }
      }
      table_.AddRow(std::move(cells));
    }
  }

  void Finish() override { table_.Finish(); }

 private:
  static std::vector<TextTable::Column> Headings(const Schema& schema) {
    std::vector<TextTable::Column> columns;
    columns.reserve(schema.fields.size());
    for (const Field& field : schema.fields) {
      const bool is_number = field.type.id >= TypeId::kInt && field.type.id <= TypeId::kDecimal;
      columns.push_back({.title = field.name, .align_right = is_number});
    }
    return columns;
  }

  std::vector<Field> fields_;
  TextTable table_;
};

}  // namespace

std::unique_ptr<RowWriter> MakeRowWriter(OutputForm form, const Schema& schema, ByteSink sink) {
  switch (form) {
    case OutputForm::kJson:
      return std::make_unique<JsonRowWriter>(schema, std::move(sink));
    case OutputForm::kCsv:
      return std::make_unique<CsvRowWriter>(schema, std::move(sink));
    case OutputForm::kParquet:
      return MakeParquetRowWriter(schema, std::move(sink));
    case OutputForm::kArrow:
      return MakeArrowRowWriter(schema, std::move(sink));
    case OutputForm::kTable:
      break;
  }
  return std::make_unique<TableRowWriter>(schema, std::move(sink));
}

}  // namespace calve
