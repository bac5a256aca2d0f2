#include "maintenance/compaction/sort/sort_keys.h"

#include <arrow/array.h>
#include <arrow/builder.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "data/arrow_columns.h"
#include "data/arrow_status.h"
#include "table/rows/sortable_bytes.h"

namespace calve {
namespace {

constexpr int64_t kSampledRows = 4096;
constexpr size_t kSampledKeyBytes = 64;
constexpr int kRankBits = 16;

// No value's form is the start of another's, so what follows it never decides between two values.
void AppendOrderedText(std::string& key, std::string_view text) {
  for (size_t zero = text.find('\0'); zero != std::string_view::npos; zero = text.find('\0')) {
    key.append(text.substr(0, zero + 1)).push_back('\xFF');
    text.remove_prefix(zero + 1);
  }
  key.append(text).append(2, '\0');
}

void AppendOrdered(std::string& key, const Value& value) {
  if (const auto* text = std::get_if<std::string>(&value)) {
    AppendOrderedText(key, *text);
  } else {
    AppendSortable(key, value);
  }
}

// One field of an ordering, in one batch.
class OrderedColumn {
 public:
  OrderedColumn(const SortField& field, const Schema& schema, const arrow::RecordBatch& rows)
      : field_(&field),
        type_(&schema.FindField(field.source_id)->type),
        cells_(ColumnAt(rows, FindColumnPath(schema, field.source_id).value())) {}

  void AppendTo(std::string& key, int64_t row) const {
    Value value = ValueAt(*cells_, row);
    if (field_->transform.kind != TransformKind::kIdentity) value = ApplyTransform(field_->transform, *type_, value);
    if (IsNull(value)) {
      key.push_back(field_->nulls_first ? 0 : 2);
      return;
    }
    key.push_back(1);
    const size_t begin = key.size();
    AppendOrdered(key, value);
    if (field_->ascending) return;
    for (char& byte : std::span(key).subspan(begin)) byte = static_cast<char>(~byte);
  }

 private:
  const SortField* field_;
  const Type* type_;
  std::shared_ptr<arrow::Array> cells_;
};

// The middle of the ranks that equal values share, so that a column of few values is split at its median.
uint32_t RankAmong(const std::vector<std::string>& sample, std::string_view key) {
  const auto equal = std::ranges::equal_range(sample, key.substr(0, kSampledKeyBytes), {},
                                              [](const std::string& text) { return std::string_view(text); });
  const int64_t doubled = (equal.begin() - sample.begin()) + (equal.end() - sample.begin());
  return static_cast<uint32_t>((doubled << kRankBits) / ((2 * std::ssize(sample)) + 1));
}

void InterleaveRanks(std::span<const uint32_t> ranks, std::span<char> zeroed) {
  size_t at = 0;
  for (int bit = kRankBits - 1; bit >= 0; --bit) {
    for (const uint32_t rank : ranks) {
      zeroed[at / 8] = static_cast<char>(zeroed[at / 8] | (((rank >> bit) & 1U) << (7 - (at % 8))));
      ++at;
    }
  }
}

}  // namespace

SortKeys::SortKeys(Ordering ordering, Schema schema)
    : ordering_(std::move(ordering)), schema_(std::move(schema)), samples_(ordering_.fields.size()) {
  std::vector<FieldId> ids;
  ids.reserve(ordering_.fields.size());
  for (const SortField& field : ordering_.fields) ids.push_back(field.source_id);
  sampled_schema_ = SelectFields(schema_, ids);
}

void SortKeys::Sample(const arrow::RecordBatch& rows, int64_t total_rows) {
  const auto stride = static_cast<uint64_t>(1 + (total_rows / kSampledRows));
  std::vector<int64_t> chosen;
  // Uneven steps, so that a pattern in the rows cannot hide from them.
  for (; next_sample_ < rows.num_rows(); ++samples_taken_) {
    chosen.push_back(next_sample_);
    next_sample_ += static_cast<int64_t>(1 + (((samples_taken_ * 0x9E3779B97F4A7C15U) >> 24) % ((2 * stride) - 1)));
  }
  next_sample_ -= rows.num_rows();
  for (const auto& [field, sample] : std::views::zip(ordering_.fields, samples_)) {
    const OrderedColumn column(field, sampled_schema_, rows);
    for (const int64_t row : chosen) {
      std::string key;
      column.AppendTo(key, row);
      sample.push_back(key.substr(0, kSampledKeyBytes));
    }
  }
}

void SortKeys::EndSampling() {
  for (std::vector<std::string>& sample : samples_) std::ranges::sort(sample);
}

std::shared_ptr<arrow::Array> SortKeys::Of(const arrow::RecordBatch& rows, std::span<const int64_t> ties) const {
  std::vector<OrderedColumn> columns;
  columns.reserve(ordering_.fields.size());
  for (const SortField& field : ordering_.fields) columns.emplace_back(field, schema_, rows);
  std::vector<uint32_t> ranks(ordering_.interleaved ? columns.size() : 0);
  const size_t curve_bytes = ranks.size() * kRankBits / 8;

  arrow::BinaryBuilder keys;
  Check(keys.Reserve(rows.num_rows()));
  std::string key;
  for (int64_t row = 0; row < rows.num_rows(); ++row) {
    key.assign(curve_bytes, '\0');
    for (size_t at = 0; at < columns.size(); ++at) {
      const size_t begin = key.size();
      columns[at].AppendTo(key, row);
      if (ordering_.interleaved) ranks[at] = RankAmong(samples_[at], std::string_view(key).substr(begin));
    }
    InterleaveRanks(ranks, key);
    AppendSortableWord(key, static_cast<uint64_t>(ties[row]));
    Check(keys.Append(key));
  }
  return Unwrap(keys.Finish());
}

}  // namespace calve
