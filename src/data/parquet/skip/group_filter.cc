#include "data/parquet/skip/group_filter.h"

#include <parquet/arrow/schema.h>
#include <parquet/bloom_filter.h>
#include <parquet/bloom_filter_reader.h>
#include <parquet/statistics.h>

namespace calve {
namespace {

constexpr FieldId kLastUserId = 2147483447;

// Null is never ruled out: a struct above the field may be null.
ColumnRange RangeOfMissing(const Field& field, const ReadRequest& request) {
  const auto constant = request.constants.find(field.id);
  const Value& value = constant == request.constants.end() ? field.initial_default : constant->second;
  if (IsNaN(value)) return {.may_have_other = false};
  return {.lower = value, .upper = value, .may_have_nan = false, .may_have_other = !IsNull(value)};
}

// Parquet's statistics leave NaN out, so only the table's metrics can say that there is none.
bool MayHaveNan(const Field& field, const DataFile& file) {
  if (field.type.id != TypeId::kFloat && field.type.id != TypeId::kDouble) return false;
  const ColumnMetrics* metrics = file.FindMetrics(field.id);
  return metrics == nullptr || metrics->nans != 0;
}

ColumnRange RangeByNulls(std::optional<int64_t> nulls, int64_t rows, bool may_have_nan) {
  const bool all_null = nulls == rows;
  return {.may_have_null = nulls != 0, .may_have_nan = may_have_nan && !all_null, .may_have_other = !all_null};
}

bool MayMatchWithin(const Expression& filter, const std::map<FieldId, ColumnRange>& ranges) {
  return MayMatch(filter, [&](FieldId id, const Type& /*type*/) {
    const auto found = ranges.find(id);
    return found == ranges.end() ? ColumnRange() : found->second;
  });
}

template <typename MayHold>
void DropAbsentValues(Expression& filter, const MayHold& may_hold) {
  for (Expression& operand : filter.operands) DropAbsentValues(operand, may_hold);
  if (filter.op != Op::kEqual && filter.op != Op::kIn) return;
  std::erase_if(filter.values, [&](const Value& value) { return !may_hold(filter.field_id, value); });
  if (filter.values.empty()) filter = {.op = Op::kFalse};
}

}  // namespace

GroupFilter::GroupFilter(parquet::arrow::FileReader& reader, const DataFile& file, const ReadRequest& request,
                         const Projection& projection)
    : file_(reader.parquet_reader()), filter_(request.filter) {
  for (const FieldId id : FieldsOf(filter_)) {
    const Field* field = request.projection.FindField(id);
    // What a file stores of a metadata column is not yet its value.
    if (field == nullptr || field->type.is_nested() || field->type.id == TypeId::kVariant || id > kLastUserId) {
      continue;
    }
    if (const std::optional<int> leaf = projection.LeafOf(id)) {
      const arrow::DataType& type = *reader.manifest().column_index_to_field.at(*leaf)->field->type();
      stored_.emplace(id, StoredField{*leaf, {*file_->metadata(), *leaf, type, field->type}, MayHaveNan(*field, file)});
    } else {
      missing_[id] = RangeOfMissing(*field, request);
    }
  }
}

Intervals GroupFilter::Select(int group, ReadCounts& counts) const {
  const auto metadata = file_->metadata()->RowGroup(group);
  if (filter_.op == Op::kTrue) return {{0, metadata->num_rows()}};
  const Ranges ranges = GroupRanges(*metadata);
  if (!MayMatchWithin(filter_, ranges)) {
    ++counts.groups_skipped_by_statistics;
    return {};
  }
  const Expression filter = WithoutAbsentValues(group);
  if (!MayMatchWithin(filter, ranges)) {
    ++counts.groups_skipped_by_bloom_filter;
    return {};
  }
  Intervals rows = SelectPages(group, filter, ranges);
  int64_t skipped = metadata->num_rows();
  for (const Interval& kept : rows) skipped -= kept.size();
  counts.rows_skipped_by_page_index += skipped;
  return rows;
}

GroupFilter::Ranges GroupFilter::GroupRanges(const parquet::RowGroupMetaData& group) const {
  Ranges ranges = missing_;
  for (const auto& [id, field] : stored_) {
    const auto statistics = group.ColumnChunk(field.leaf)->encoded_statistics();
    const bool counted = statistics && statistics->has_null_count;
    ColumnRange& range = ranges[id] = RangeByNulls(counted ? std::optional(statistics->null_count) : std::nullopt,
                                                   group.num_rows(), field.may_have_nan);
    if (statistics && statistics->has_min && statistics->has_max) {
      field.values.SetBounds(statistics->min(), statistics->max(), range);
    }
  }
  return ranges;
}

Expression GroupFilter::WithoutAbsentValues(int group) const {
  std::map<FieldId, std::unique_ptr<parquet::BloomFilter>> blooms;
  Expression filter = filter_;
  DropAbsentValues(filter, [&](FieldId id, const Value& value) {
    const auto field = stored_.find(id);
    const auto bytes = field == stored_.end() ? std::nullopt : field->second.values.Spell(value);
    if (!bytes) return true;
    const auto [entry, is_new] = blooms.try_emplace(id);
    std::unique_ptr<parquet::BloomFilter>& bloom = entry->second;
    if (file_->metadata()->RowGroup(group)->ColumnChunk(field->second.leaf)->crypto_metadata()) return true;
    if (is_new) bloom = file_->GetBloomFilterReader().RowGroup(group)->GetColumnBloomFilter(field->second.leaf);
    return !bloom || bloom->FindHash(bloom->Hash(std::string_view(*bytes)));
  });
  return filter;
}

std::vector<GroupFilter::PagedField> GroupFilter::PageRanges(int group) const {
  const auto index = stored_.empty() ? nullptr : file_->GetPageIndexReader()->RowGroup(group);
  if (!index) return {};
  std::vector<PagedField> fields;
  for (const auto& [id, field] : stored_) {
    const auto bounds = index->GetColumnIndex(field.leaf);
    if (!bounds) continue;
    PagedField paged{.id = id, .pages = MapPages(*index, *file_->metadata()->RowGroup(group), field.leaf)};
    if (paged.pages.empty() || paged.pages.size() != bounds->null_pages().size()) continue;
    for (size_t page = 0; page < paged.pages.size(); ++page) {
      // A writer that keeps no statistics may call every page a page of nulls, so only the count is believed.
      const auto nulls = bounds->has_null_counts() ? std::optional(bounds->null_counts().at(page)) : std::nullopt;
      ColumnRange& range =
          paged.ranges.emplace_back(RangeByNulls(nulls, paged.pages[page].rows.size(), field.may_have_nan));
      if (bounds->null_pages()[page]) {
        range.may_have_null = true;
      } else {
        field.values.SetBounds(bounds->encoded_min_values().at(page), bounds->encoded_max_values().at(page), range);
      }
    }
    fields.push_back(std::move(paged));
  }
  return fields;
}

// Judges each stretch of rows within which no field changes its page.
Intervals GroupFilter::SelectPages(int group, const Expression& filter, Ranges ranges) const {
  const int64_t rows = file_->metadata()->RowGroup(group)->num_rows();
  const std::vector<PagedField> fields = PageRanges(group);
  std::vector<size_t> pages(fields.size());
  Intervals selected;
  for (Interval stretch; stretch.end < rows;) {
    stretch = {stretch.end, rows};
    for (size_t at = 0; at < fields.size(); ++at) {
      const PagedField& field = fields[at];
      if (field.pages[pages[at]].rows.end == stretch.begin) ++pages[at];
      stretch.end = std::min(stretch.end, field.pages[pages[at]].rows.end);
      ranges[field.id] = field.ranges[pages[at]];
    }
    if (MayMatchWithin(filter, ranges)) AddInterval(selected, stretch);
  }
  return selected;
}

}  // namespace calve
