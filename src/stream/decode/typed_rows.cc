#include "stream/decode/typed_rows.h"

#include <arrow/array/array_nested.h>
#include <arrow/array/concatenate.h>
#include <arrow/record_batch.h>

#include <algorithm>

#include "data/output/column_text.h"
#include "data/projection.h"
#include "stream/decode/json_row_parser.h"
#include "stream/decode/record_reader.h"
#include "stream/format/cells.h"

namespace calve {
namespace {

// Maps the fields to the children of `parent`. False unless every value is sure to fit.
bool MapFields(const std::vector<Field>& fields, const Layout& layout, const Column& parent, NameMapping& mapping) {
  std::vector<bool> filled(parent.children.size());
  for (const Field& field : fields) {
    const bool by_name = parent.rule.type() == TypeId::kStruct;
    const int32_t position = by_name ? parent.FindChild(field.name) : static_cast<int32_t>(mapping.size());
    if (position == Column::kNone || filled[position]) return false;
    filled[position] = true;
    const Column& column = layout.columns[parent.children[position]];
    if (column.rule.ignored && &parent == layout.columns.data()) continue;
    if (field.type.id == TypeId::kUnknown) return false;  // A projection must read all that it is given.
    const Field& target = column.rule.field;
    const bool same_type = field.type.is_nested() ? field.type.id == target.type.id : field.type == target.type;
    if (!column.rule.exists() || column.rule.json_text || column.rule.only_blank ||
        (target.required && !field.required) || (column.rule.tentative && target.type.id == TypeId::kLong) ||
        (!same_type && !CanPromote(field.type, target.type))) {
      return false;
    }
    mapping.push_back({.field_id = target.id, .names = {field.name}});
    if (!MapFields(field.type.fields, layout, column, mapping.back().fields)) return false;
  }
  for (size_t position = 0; position < filled.size(); ++position) {
    const Field& absent = layout.columns[parent.children[position]].rule.field;
    const bool has_default = !IsNull(absent.write_default) || !IsNull(absent.initial_default);
    if (!filled[position] && (absent.required || has_default)) return false;
  }
  return true;
}

bool AddConstants(const Chunk& chunk, const Layout& layout, ReadRequest& request) {
  for (const auto& [name, text] : chunk.origin->format->constants) {
    const int32_t position = layout.columns[0].FindChild(name);
    if (position == Column::kNone) return false;
    const ColumnRule& rule = layout.columns[layout.columns[0].children[position]].rule;
    if (!text || rule.ignored) continue;
    std::string respelled;
    std::string scratch;
    const Cell cell = Convert(rule, ReadCell(*text, {}, respelled), scratch);
    if (cell.index() == 0) return false;
    request.constants[rule.field.id] = ToValue(cell);
  }
  return true;
}

// Columns of the key that are in a struct are left to the slow way.
bool HasEveryKey(const arrow::RecordBatch& rows, const Layout& layout) {
  const Keying& keying = layout.keying;
  if (keying.names.empty() && keying.order_by.empty()) return true;
  const auto has_no_null = [&](int32_t index) {
    const std::vector<Field>& fields = layout.schema->fields;
    const auto field = std::ranges::find(fields, layout.columns[index].rule.field.id, &Field::id);
    return field != fields.end() && rows.column(static_cast<int>(field - fields.begin()))->null_count() == 0;
  };
  return keying.is_bound() && std::ranges::all_of(keying.key_columns, has_no_null) &&
         (keying.order_by.empty() || has_no_null(keying.order_column));
}

// A row at a time, through its JSON form.
class RowReader final : public RecordReader {
 public:
  void Open(const Chunk& chunk, size_t from) override {
    type_ = StructType(chunk.schema->fields);
    rows_.emplace(type_, Unwrap(chunk.rows->ToStructArray()));
    chunk_ = &chunk;
    if (chunk.deletes) {
      key_type_ = StructType({});
      for (const int column : chunk.deletes->columns) key_type_.fields.push_back(chunk.schema->fields[column]);
      keys_.emplace(key_type_, Unwrap(Unwrap(chunk.rows->SelectColumns(chunk.deletes->columns))->ToStructArray()));
    }
    first_ = next_ = from;
    end_ = chunk.size();
  }

  bool Next() override {
    MoveTo(next_, static_cast<int64_t>(next_ - first_));
    json_.clear();
    if (next_ == end_) return false;
    ++next_;
    return true;
  }

  std::string_view Raw() override {
    if (json_.empty()) {
      (chunk_->IsDelete(offset()) ? keys_ : rows_).value().AppendJson(static_cast<int64_t>(offset()), json_);
      json_.append(kChunkPadding, ' ');
    }
    return {json_.data(), json_.size() - kChunkPadding};
  }

  bool Append(ColumnBuilder& root) override { return parser_.Append(Raw(), root); }
  int64_t nested_cells() const override { return parser_.cells(); }

  Verdict Parse(Datum& record) override {
    if (std::optional<std::string> fault = tree_.Parse(Raw())) return Refusal{.reason = *std::move(fault)};
    record = std::move(tree_.root());
    return std::nullopt;
  }

 private:
  Type type_;
  std::optional<ColumnText> rows_;
  const Chunk* chunk_ = nullptr;
  Type key_type_;
  std::optional<ColumnText> keys_;  // All that a delete needs.
  size_t first_ = 0;
  size_t next_ = 0;
  size_t end_ = 0;
  std::string json_;
  JsonRowParser parser_;
  JsonTreeParser tree_;
};

}  // namespace

Batch ProjectRows(const Chunk& chunk, const Layout& layout, int64_t most_rows) {
  auto mapping = std::make_shared<NameMapping>();
  ReadRequest request{.projection = *layout.schema, .name_mapping = mapping, .ignore_file_ids = true};
  std::vector<Field> fields = chunk.schema->fields;
  for (int index = 0; index < std::min<int>(chunk.rows->num_columns(), std::ssize(fields)); ++index) {
    fields[index].required |= chunk.rows->column(index)->null_count() == 0;
  }
  if (!MapFields(fields, layout, layout.columns[0], *mapping) || !AddConstants(chunk, layout, request)) {
    return nullptr;
  }
  const int64_t count = std::min(most_rows, chunk.rows->num_rows());
  std::vector<ColumnData> columns;
  arrow::FieldVector taken;
  for (int index = 0; index < chunk.rows->num_columns(); ++index) {
    const std::shared_ptr<arrow::Field>& field = chunk.rows->schema()->field(index);
    if (mapping->size() < fields.size() && FindMapped(*mapping, field->name()) == nullptr) continue;
    taken.push_back(field);
    const std::shared_ptr<arrow::Array> column = chunk.rows->column(index);
    // A slice is copied, so that it starts at offset 0 and does not keep the whole batch in memory.
    const bool is_whole = column->offset() == 0 && count == column->length();
    columns.push_back(is_whole ? column->data() : Unwrap(arrow::Concatenate({column->Slice(0, count)}))->data());
  }
  const Batch rows = Projection(taken, request).Apply(columns, count);
  return HasEveryKey(*rows, layout) ? rows : nullptr;
}

std::unique_ptr<RecordReader> MakeRowReader() { return std::make_unique<RowReader>(); }

}  // namespace calve
