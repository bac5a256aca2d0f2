#include "stream/decode/piece_builder.h"

#include <algorithm>
#include <utility>

#include "stream/format/cells.h"

namespace calve {
namespace {

ColumnBuilder& BuilderOf(const Layout& layout, ColumnBuilder& root, int32_t index) {
  if (index == 0) return root;
  const int32_t parent = layout.columns[index].parent;
  const std::vector<int32_t>& siblings = layout.columns[parent].children;
  return BuilderOf(layout, root, parent).child(std::ranges::find(siblings, index) - siblings.begin());
}

Layout Loosened(Layout layout) {
  for (const int32_t child : layout.columns.front().children) layout.columns[child].rule.field.required = false;
  layout.schema = std::make_shared<Schema>(Schema{.fields = ToField(layout.columns, 0).type.fields});
  return layout;
}

}  // namespace

PieceBuilder::Rows::Rows(const Layout& layout) : root(layout, 0) {
  if (!layout.keying.is_bound()) return;
  for (const int32_t index : layout.keying.key_columns) key.push_back(&BuilderOf(layout, root, index));
  if (!layout.keying.order_by.empty()) key.push_back(&BuilderOf(layout, root, layout.keying.order_column));
}

PieceBuilder::PieceBuilder(std::shared_ptr<const Layout> layout)
    : layout_(std::move(layout)),
      is_keyed_(!layout_->keying.names.empty()),
      needs_key_(is_keyed_ || !layout_->keying.order_by.empty()),
      rows_(*layout_) {
  if (!is_keyed_) return;
  loose_layout_ = Loosened(*layout_);
  partial_ = std::make_unique<Rows>(loose_layout_);
  old_key_ = std::make_unique<Rows>(loose_layout_);
}

bool PieceBuilder::AddConstants(ColumnBuilder& root, const InputFormat& format) {
  for (const auto& [name, text] : format.constants) {
    const int32_t position = root.column().FindChild(name);
    if (position == Column::kNone) return false;
    ColumnBuilder& column = root.child(position);
    if (column.MoveTo(root.length()) && !column.Append(text ? ReadCell(*text, {}, scratch_) : Scalar())) return false;
  }
  return true;
}

bool PieceBuilder::HasKey(const Rows& rows) const {
  const auto has_value = [&](const ColumnBuilder* column) { return column->LastBytes(rows.root.length()).has_value(); };
  return layout_->keying.is_bound() && std::ranges::all_of(rows.key, has_value);
}

bool PieceBuilder::EndDelete(const InputFormat& format) {
  kinds_.push_back(ChangeKind::kDelete);
  return EndRow(*partial_, format);
}

bool PieceBuilder::EndPatch(const InputFormat& format, Patch patch, bool has_old_key) {
  if (has_old_key) {
    if (!EndRow(*old_key_, format)) return false;
    patch.old_key = old_key().FinishBatch();
  }
  kinds_.push_back(ChangeKind::kPatch);
  patches_.push_back(std::move(patch));
  if (!EndRow(*partial_, format)) return false;
  const std::vector<int32_t>& top = layout_->columns.front().children;
  for (size_t position = 0; position < top.size(); ++position) {
    const Field& field = layout_->columns[top[position]].rule.field;
    if (patches_.back().MustGive(field) && !partial().child(position).HasLast(partial().length() - 1)) return false;
  }
  return true;
}

bool PieceBuilder::DropPartialRowOfSameKey() {
  bool is_same = layout_->keying.is_bound();
  for (size_t part = 0; is_same && part < layout_->keying.key_columns.size(); ++part) {
    const std::optional<std::string_view> old = partial_->key[part]->LastBytes(partial().length());
    is_same = !old || old == rows_.key[part]->LastBytes(rows().length());
  }
  partial().Truncate(partial().length());
  return is_same;
}

void PieceBuilder::TakeBack() {
  rows().Truncate(kept_.rows);
  if (!is_keyed_) return;
  partial().Truncate(kept_.partial);
  old_key().Truncate(0);
  kinds_.resize(kept_.kinds);
  patches_.resize(kept_.patches);
}

std::shared_ptr<const Changes> PieceBuilder::FinishChanges() {
  if (kinds_.empty()) return nullptr;
  auto changes = std::make_shared<Changes>(EmptyChanges(*layout_));
  changes->kinds = std::exchange(kinds_, {});
  changes->patches = std::exchange(patches_, {});
  if (partial().length() > 0) changes->partial = partial().FinishBatch();
  Keep();
  return changes;
}

Batch PieceBuilder::FinishRows() {
  kept_.rows = 0;
  return rows().length() > 0 ? rows().FinishBatch() : nullptr;
}

Changes EmptyChanges(const Layout& layout) {
  Changes changes;
  for (const int32_t index : layout.keying.key_columns) changes.key.push_back(layout.columns[index].rule.field.id);
  std::ranges::sort(changes.key);
  const int32_t version = layout.keying.order_column;
  if (version != Column::kNone) changes.order_by = layout.columns[version].rule.field.id;
  return changes;
}

}  // namespace calve
