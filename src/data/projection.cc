#include "data/projection.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <arrow/util/key_value_metadata.h>

#include <algorithm>
#include <unordered_map>

#include "data/arrow_status.h"
#include "data/conversion.h"
#include "data/stored_file.h"
#include "data/variant/shredded.h"

namespace calve {

// How one requested field is made.
struct Projection::Step {
  Field field;
  std::shared_ptr<arrow::DataType> type;
  std::optional<size_t> source;  // Its place among those of its siblings that are read.
  Value constant;                // Without a source.
  std::vector<Step> children;    // Without a source: only for a struct that is not null.
};

namespace {

using Step = Projection::Step;

// A column of the file. A list has one child and a map two.
struct StoredColumn {
  std::shared_ptr<arrow::Field> field;
  std::optional<FieldId> id;
  std::vector<StoredColumn> children;
  bool wanted = false;
  std::optional<FieldId> read_as;  // The requested field that it fills.

  arrow::Type::type kind() const { return field->type()->id(); }
};

std::vector<StoredColumn> DescribeStored(const arrow::FieldVector& fields, bool with_ids, int depth) {
  if (!fields.empty()) CheckNesting(depth);
  std::vector<StoredColumn> columns;
  for (const auto& field : fields) {
    StoredColumn column{.field = field};
    if (const int at = with_ids && field->metadata() ? field->metadata()->FindKey(kFieldIdKey) : -1; at >= 0) {
      if (const auto id = ParseInteger(field->metadata()->value(at))) column.id = static_cast<FieldId>(*id);
    }
    const auto& holder = column.kind() == arrow::Type::MAP ? field->type()->field(0) : field;
    column.children = DescribeStored(holder->type()->fields(), with_ids, depth + 1);
    columns.push_back(std::move(column));
  }
  return columns;
}

bool HasIds(const std::vector<StoredColumn>& columns) {
  return std::ranges::any_of(columns, [](const StoredColumn& column) { return column.id || HasIds(column.children); });
}

void ApplyMapping(std::vector<StoredColumn>& columns, arrow::Type::type parent, const NameMapping& mapping) {
  for (StoredColumn& column : columns) {
    std::string_view name = column.field->name();
    if (parent == arrow::Type::LIST) name = "element";
    if (parent == arrow::Type::MAP) name = &column == columns.data() ? "key" : "value";
    if (const MappedField* mapped = FindMapped(mapping, name)) {
      column.id = mapped->field_id;
      ApplyMapping(column.children, column.kind(), mapped->fields);
    }
  }
}

// A nested column is null or not, long or short, even if none of its fields is asked for. One leaf tells.
void WantShape(StoredColumn& column) {
  column.wanted = true;
  if (column.kind() == arrow::Type::MAP) {
    for (StoredColumn& child : column.children) WantShape(child);
  } else if (!column.children.empty() && std::ranges::none_of(column.children, &StoredColumn::wanted)) {
    WantShape(column.children.front());
  }
}

void WantAll(StoredColumn& column) {
  column.wanted = true;
  for (StoredColumn& child : column.children) WantAll(child);
}

void CollectLeaves(const std::vector<StoredColumn>& columns, int& next, std::vector<int>& leaves,
                   std::map<FieldId, int>& by_id) {
  for (const StoredColumn& column : columns) {
    CollectLeaves(column.children, next, leaves, by_id);
    if (arrow::is_nested(column.kind())) continue;
    if (column.wanted) leaves.push_back(next);
    if (column.read_as) by_id[*column.read_as] = next;
    ++next;
  }
}

// Gives each step the place of its column among the wanted ones.
void NumberSources(std::vector<Step>& steps, const std::vector<StoredColumn>& columns) {
  std::vector<size_t> places;
  places.reserve(columns.size());
  for (size_t place = 0; const StoredColumn& column : columns) places.push_back(column.wanted ? place++ : place);
  for (Step& step : steps) {
    if (step.source) step.source = places[*step.source];
  }
}

class StepPlanner {
 public:
  explicit StepPlanner(const ReadRequest& request) : request_(&request) {}

  std::vector<Step> PlanStruct(const std::vector<Field>& fields, std::vector<StoredColumn>& columns,
                               bool by_name) const {
    std::unordered_map<FieldId, size_t> by_id;
    for (size_t at = 0; at < columns.size(); ++at) {
      const auto named = by_name ? std::ranges::find(fields, columns[at].field->name(), &Field::name) : fields.end();
      if (const auto id = named != fields.end() ? named->id : columns[at].id) by_id.emplace(*id, at);
    }
    std::vector<Step> steps;
    for (const Field& field : fields) {
      const auto found = by_id.find(field.id);
      steps.push_back(found == by_id.end() ? PlanMissing(field) : PlanStored(field, columns, found->second));
    }
    NumberSources(steps, columns);
    return steps;
  }

  void MatchNestedFieldsByName() { nested_by_name_ = true; }

 private:
  Step PlanStored(const Field& field, std::vector<StoredColumn>& siblings, size_t at) const {
    StoredColumn& column = siblings[at];
    Step step{.field = field, .type = ToArrowType(field.type)};
    if (field.type.id == TypeId::kUnknown || column.kind() == arrow::Type::NA) return step;
    const bool nested = arrow::is_nested(step.type->id());
    if (nested ? column.kind() != step.type->id() : !CanConvert(*column.field->type(), *step.type)) {
      Fail(ErrorKind::kInvalid, "column {} is stored as {}, which cannot be read as {}", Name(field),
           Quote(column.field->type()->ToString()), ToString(field.type));
    }
    step.source = at;
    column.read_as = field.id;
    if (field.type.id == TypeId::kStruct) {
      step.children = PlanStruct(field.type.fields, column.children, nested_by_name_);
    } else if (field.type.id == TypeId::kVariant) {
      WantAll(column);
    } else {
      for (size_t child = 0; child < field.type.fields.size(); ++child) {
        step.children.push_back(PlanStored(field.type.fields[child], column.children, child));
      }
    }
    WantShape(column);
    return step;
  }

  Step PlanMissing(const Field& field) const {
    Step step{.field = field, .type = ToArrowType(field.type)};
    if (const auto constant = request_->constants.find(field.id); constant != request_->constants.end()) {
      step.constant = constant->second;
    } else if (!field.type.is_nested() && !IsNull(field.initial_default)) {
      step.constant = field.initial_default;
    } else if (field.type.id == TypeId::kStruct && (field.initial_default == Value("{}") || HoldsConstant(field))) {
      for (const Field& child : field.type.fields) step.children.push_back(PlanMissing(child));
    } else if (!IsNull(field.initial_default)) {
      Fail(ErrorKind::kInvalid, "column {} has a nested default, which Calve cannot read", Name(field));
    } else if (field.required) {
      Fail(ErrorKind::kInvalid, "it lacks the required column {}", Name(field));
    }
    return step;
  }

  bool HoldsConstant(const Field& field) const {
    return std::ranges::any_of(field.type.fields, [&](const Field& child) {
      const auto constant = request_->constants.find(child.id);
      return constant == request_->constants.end() ? HoldsConstant(child) : !IsNull(constant->second);
    });
  }

  std::string Name(const Field& field) const { return Quote(request_->projection.NameOf(field.id)); }

  const ReadRequest* request_;
  bool nested_by_name_ = false;
};

std::vector<ColumnData> RunSteps(const std::vector<Step>& steps, const std::vector<ColumnData>& sources, int64_t rows);

// Keeps the column's own nulls and offsets, and replaces what is in it.
ColumnData Refill(const arrow::ArrayData& column, const std::shared_ptr<arrow::DataType>& type,
                  const std::vector<Step>& steps) {
  ColumnData result = column.Copy();
  result->type = type;
  if (type->id() == arrow::Type::MAP) {
    result->child_data = {Refill(*column.child_data.at(0), type->field(0)->type(), steps)};
  } else {
    const bool is_list = type->id() == arrow::Type::LIST;
    result->child_data =
        RunSteps(steps, column.child_data, is_list ? column.child_data.at(0)->length : column.offset + column.length);
  }
  return result;
}

ColumnData RunStep(const Step& step, const std::vector<ColumnData>& sources, int64_t rows) {
  if (!step.source) {
    if (step.children.empty()) return ConstantColumn(step.field.type, step.constant, rows)->data();
    return arrow::ArrayData::Make(step.type, rows, {nullptr}, RunSteps(step.children, {}, rows), 0);
  }
  const ColumnData& source = sources.at(*step.source);
  const bool is_unscaled = step.field.type.id == TypeId::kDecimal && arrow::is_signed_integer(source->type->id());
  if (source->dictionary || is_unscaled) return source;  // Only a request for compact forms gets these.
  if (step.field.type.is_nested()) return Refill(*source, step.type, step.children);
  try {
    return step.field.type.id == TypeId::kVariant ? RebuildVariants(source) : Convert(source, step.type);
  } catch (const Error& error) {
    throw error.At(Format("column {}", Quote(step.field.name)));
  }
}

std::vector<ColumnData> RunSteps(const std::vector<Step>& steps, const std::vector<ColumnData>& sources, int64_t rows) {
  std::vector<ColumnData> columns;
  columns.reserve(steps.size());
  for (const Step& step : steps) columns.push_back(RunStep(step, sources, rows));
  return columns;
}

}  // namespace

Projection::Projection(const arrow::FieldVector& file_fields, const ReadRequest& request)
    : schema_(ToArrowSchema(request.projection)) {
  std::vector<StoredColumn> columns = DescribeStored(file_fields, !request.ignore_file_ids, 1);
  StepPlanner planner(request);
  if (!HasIds(columns)) {
    if (request.name_mapping) {
      ApplyMapping(columns, arrow::Type::STRUCT, *request.name_mapping);
    } else {  // As Iceberg Java does: a new table numbers its columns from 1.
      for (FieldId id = 0; StoredColumn& column : columns) column.id = ++id;
      planner.MatchNestedFieldsByName();
    }
  }
  steps_ = planner.PlanStruct(request.projection.fields, columns, false);
  int next = 0;
  CollectLeaves(columns, next, leaves_, leaf_by_id_);
}

Projection::~Projection() = default;

std::optional<int> Projection::LeafOf(FieldId id) const {
  const auto found = leaf_by_id_.find(id);
  return found == leaf_by_id_.end() ? std::nullopt : std::optional(found->second);
}

Batch Projection::Apply(const std::vector<ColumnData>& columns, int64_t rows) const {
  return arrow::RecordBatch::Make(schema_, rows, RunSteps(steps_, columns, rows));
}

}  // namespace calve
