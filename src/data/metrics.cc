#include "data/metrics.h"

#include <arrow/array.h>

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "spec/value_codec.h"

namespace calve {
namespace {

constexpr std::string_view kDefaultModeKey = "write.metadata.metrics.default";
constexpr std::string_view kColumnModePrefix = "write.metadata.metrics.column.";

// The length of a column's bounds: zero for counts only, nothing for no metrics.
using MetricsMode = std::optional<int32_t>;

MetricsMode ParseMetricsMode(std::string_view key, std::string_view value) {
  const std::string mode = ToLower(Trim(value));
  if (mode == "none") return std::nullopt;
  if (mode == "counts") return 0;
  if (mode == "full") return INT32_MAX;
  constexpr std::string_view kTruncate = "truncate(";
  if (mode.starts_with(kTruncate) && mode.ends_with(')')) {
    const auto length = ParseInteger(mode.substr(kTruncate.size(), mode.size() - kTruncate.size() - 1));
    if (length && *length > 0 && *length <= INT32_MAX) return static_cast<int32_t>(*length);
  }
  Fail(ErrorKind::kInvalid, "{} is {}, but must be none, counts, truncate(N) or full", key, Quote(value));
}

// Primitive fields outside lists and maps, a struct's own before those nested in it.
void CollectMeasurable(const std::vector<Field>& fields, std::vector<const Field*>& found) {
  for (const Field& field : fields) {
    if (!field.type.is_nested()) found.push_back(&field);
  }
  for (const Field& field : fields) {
    if (field.type.id == TypeId::kStruct) CollectMeasurable(field.type.fields, found);
  }
}

template <typename Real>
int64_t NansIn(const arrow::Array& column) {
  const auto* values = column.data()->GetValues<Real>(1);
  int64_t count = 0;
  for (int64_t row = 0; row < column.length(); ++row) {
    if (std::isnan(values[row]) && column.IsValid(row)) ++count;
  }
  return count;
}

// The code point after the one that `bytes` encode; nothing after the last.
std::optional<std::string> NextCodePoint(std::string_view bytes) {
  uint32_t point = static_cast<uint8_t>(bytes[0]) & (bytes.size() == 1 ? 0x7FU : 0x7FU >> bytes.size());
  for (const char byte : bytes.substr(1)) point = (point << 6) | (static_cast<uint8_t>(byte) & 0x3FU);
  point = point == 0xD7FF ? 0xE000 : point + 1;
  if (point > 0x10FFFF) return std::nullopt;
  if (point < 0x80) return std::string(1, static_cast<char>(point));
  std::string next(size_t{2} + (point >= 0x800 ? 1 : 0) + (point >= 0x10000 ? 1 : 0), '\0');
  for (size_t at = next.size() - 1; at > 0; --at, point >>= 6) next[at] = static_cast<char>(0x80 | (point & 0x3F));
  next[0] = static_cast<char>((0xF00U >> next.size()) | point);
  return next;
}

// The least value of at most the prefix's length that is above everything that starts with it.
std::optional<std::string> AbovePrefix(std::string prefix, bool is_text) {
  while (!prefix.empty()) {
    size_t last = prefix.size() - 1;
    if (is_text) {
      while ((static_cast<uint8_t>(prefix[last]) & 0xC0) == 0x80) --last;
      if (const auto next = NextCodePoint(std::string_view(prefix).substr(last))) return prefix.substr(0, last) + *next;
    } else if (prefix[last] != '\xFF') {
      prefix[last] = static_cast<char>(static_cast<uint8_t>(prefix[last]) + 1);
      return prefix;
    }
    prefix.resize(last);
  }
  return std::nullopt;
}

std::optional<std::string> EncodeBound(const Type& type, const Value& value, int32_t length, bool is_upper) {
  if (IsNull(value) || length == 0) return std::nullopt;
  // Engines disagree on the order of UUIDs, and a shape's bounds are not its bytes.
  if (type.id == TypeId::kUuid || type.id == TypeId::kGeometry || type.id == TypeId::kGeography) return std::nullopt;
  std::string bytes = ToBytes(type, value);
  const bool is_text = type.id == TypeId::kString;
  if (!is_text && type.id != TypeId::kBinary) return bytes;
  if (is_text && !IsUtf8(bytes)) return std::nullopt;
  std::string prefix(is_text ? TruncateUtf8(bytes, length) : std::string_view(bytes).substr(0, length));
  if (!is_upper || prefix.size() == bytes.size()) return prefix;
  return AbovePrefix(std::move(prefix), is_text);
}

}  // namespace

MetricsPlan::MetricsPlan(const Schema& schema, const Properties& properties) {
  const MetricsMode usual = ParseMetricsMode(kDefaultModeKey, GetString(properties, kDefaultModeKey, "truncate(16)"));
  const int64_t cap = GetInteger(properties, "write.metadata.metrics.max-inferred-column-defaults", 100);
  std::map<FieldId, MetricsMode> overrides;
  for (const auto& [key, value] : properties) {
    if (!key.starts_with(kColumnModePrefix)) continue;
    const MetricsMode mode = ParseMetricsMode(key, value);
    if (const Field* field = schema.FindField(key.substr(kColumnModePrefix.size()))) overrides[field->id] = mode;
  }
  std::vector<const Field*> fields;
  CollectMeasurable(schema.fields, fields);
  for (int64_t rank = 0; const Field* field : fields) {
    MetricsMode mode = rank++ < cap || properties.contains(kDefaultModeKey) ? usual : std::nullopt;
    if (const auto found = overrides.find(field->id); found != overrides.end()) mode = found->second;
    if (!mode) continue;
    columns_[field->id] = {.type = field->type, .bound_length = *mode};
    if (field->type.id != TypeId::kFloat && field->type.id != TypeId::kDouble) continue;
    if (auto path = FindColumnPath(schema, field->id)) floats_[field->id] = *std::move(path);
  }
}

void MetricsPlan::CountNans(const arrow::RecordBatch& batch, NanCounts& counts) const {
  for (const auto& [id, path] : floats_) {
    const auto column = ColumnAt(batch, path);
    counts[id] += column->type_id() == arrow::Type::FLOAT ? NansIn<float>(*column) : NansIn<double>(*column);
  }
}

std::vector<ColumnMetrics> MetricsPlan::Summarize(const std::vector<ColumnFacts>& columns,
                                                  const NanCounts& nans) const {
  std::vector<ColumnMetrics> all;
  all.reserve(columns_.size());
  for (const ColumnFacts& facts : columns) {
    const auto planned = columns_.find(facts.field_id);
    if (planned == columns_.end()) continue;
    const auto& [type, length] = planned->second;
    const auto nan = nans.find(facts.field_id);
    all.push_back({.field_id = facts.field_id,
                   .size = facts.size,
                   .values = facts.values,
                   .nulls = facts.nulls,
                   .nans = nan == nans.end() ? std::nullopt : std::optional(nan->second),
                   .lower = EncodeBound(type, facts.lower, length, /*is_upper=*/false),
                   .upper = EncodeBound(type, facts.upper, length, /*is_upper=*/true)});
  }
  std::ranges::sort(all, {}, &ColumnMetrics::field_id);
  return all;
}

}  // namespace calve
