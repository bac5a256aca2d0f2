#include "data/parquet/leaf_cells.h"

#include <arrow/record_batch.h>

#include <algorithm>

namespace calve {
namespace {

bool IsUnknown(const std::shared_ptr<arrow::Field>& field) { return field->type()->id() == arrow::Type::NA; }

void CollectPaths(const arrow::FieldVector& fields, bool is_struct, LeafPath& path, std::vector<LeafPath>& paths) {
  const bool omit_unknown = is_struct && !std::ranges::all_of(fields, IsUnknown);
  for (int at = 0; at < std::ssize(fields); ++at) {
    if (omit_unknown && IsUnknown(fields[at])) continue;
    const arrow::DataType& type = *fields[at]->type();
    path.hops.push_back({.child = at, .optional = fields[at]->nullable()});
    if (type.num_fields() == 0) paths.push_back(path);
    if (type.id() == arrow::Type::MAP) {
      path.hops.emplace_back();
      CollectPaths(type.field(0)->type()->fields(), false, path, paths);
      path.hops.pop_back();
    } else {
      CollectPaths(type.fields(), type.id() == arrow::Type::STRUCT, path, paths);
    }
    path.hops.pop_back();
  }
}

}  // namespace

std::vector<LeafPath> LeafPaths(const arrow::Schema& schema) {
  std::vector<LeafPath> paths;
  LeafPath path;
  CollectPaths(schema.fields(), true, path, paths);
  return paths;
}

void LeafCells::Load(const arrow::RecordBatch& batch, const LeafPath& path, int32_t first_row, int32_t rows) {
  column_ = batch.column_data()[path.hops.front().child].get();
  slots_.clear();
  if (path.hops.size() == 1 && column_->GetNullCount() == 0) {
    while (std::ssize(counting_) < first_row + rows) counting_.push_back(static_cast<int32_t>(counting_.size()));
    present_ = std::span(counting_).subspan(first_row, rows);
    return;
  }
  slots_.resize(rows);
  for (int32_t row = 0; row < rows; ++row) slots_[row] = {.cell = first_row + row, .definition = 0, .repetition = 0};
  uint16_t repetition = 0;
  for (const LeafPath::Hop& hop : path.hops) {
    if (&hop != path.hops.data()) {
      if (column_->type->id() == arrow::Type::STRUCT) {
        for (Slot& slot : slots_) slot.cell += slot.cell < 0 ? 0 : static_cast<int32_t>(column_->offset);
      } else {
        EnterList(++repetition);
      }
      column_ = column_->child_data[hop.child].get();
    }
    if (hop.optional) StopAtNulls();
  }
  picked_.resize(slots_.size());
  size_t count = 0;
  for (const Slot& slot : slots_) {
    picked_[count] = slot.cell;
    count += slot.cell >= 0 ? 1 : 0;
  }
  present_ = std::span(picked_).first(count);
}

void LeafCells::StopAtNulls() {
  const auto* validity = column_->GetValues<uint8_t>(0, 0);
  const bool without_bitmap = column_->type->id() != arrow::Type::NA;
  for (Slot& slot : slots_) {
    if (slot.cell < 0) continue;
    const bool valid = validity ? arrow::bit_util::GetBit(validity, column_->offset + slot.cell) : without_bitmap;
    slot.definition += valid ? 1 : 0;
    slot.cell = valid ? slot.cell : -1;
  }
}

void LeafCells::EnterList(uint16_t repetition) {
  const auto* offsets = column_->GetValues<int32_t>(1);
  outer_slots_.swap(slots_);
  slots_.clear();
  for (Slot slot : outer_slots_) {
    if (slot.cell < 0 || offsets[slot.cell] == offsets[slot.cell + 1]) {
      slot.cell = -1;
      slots_.push_back(slot);
      continue;
    }
    const int32_t end = offsets[slot.cell + 1];
    ++slot.definition;
    for (slot.cell = offsets[slot.cell]; slot.cell < end; ++slot.cell) {
      slots_.push_back(slot);
      slot.repetition = repetition;
    }
  }
}

}  // namespace calve
