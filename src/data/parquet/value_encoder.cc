#include "data/parquet/value_encoder.h"

#include <cmath>
#include <optional>
#include <utility>

#include "data/parquet/dictionary.h"
#include "data/parquet/hybrid_encoding.h"
#include "data/parquet/physical_types.h"

namespace calve {
namespace {

// Fewer than 3 repeats in 100 among this many values means over 130,000 distinct ones: too many for a dictionary.
constexpr int64_t kTrialValues = 8192;
constexpr int64_t kUniquePercent = 97;
// Values that repeat only side by side, as sorted keys do, compress better without one, unless the runs are long.
constexpr int64_t kShortRun = 8;

// Widths that divide a byte keep numbers apart for the compressor, which more than repays the padding.
int IndexWidth(uint32_t dictionary_size) {
  const auto needed = static_cast<uint32_t>(std::bit_width(std::max(dictionary_size, 2U) - 1));
  return static_cast<int>(needed <= 8 ? std::bit_ceil(needed) : needed);
}

template <typename Physical>
class TypedEncoder final : public ValueEncoder {
 public:
  TypedEncoder(Physical physical, int64_t most_dictionary_bytes)
      : physical_(physical), most_dictionary_bytes_(most_dictionary_bytes) {}

  void Append(const LeafCells& cells) override {
    if (cells.present().empty()) return;
    Extremes extremes;
    if (indexed_) {
      AppendIndexed(cells, extremes);
    } else {
      AppendPlain(cells, extremes);
    }
    page_.has_nan = page_.has_nan || extremes.has_nan;
    page_.range.Include(extremes.Range());
    if (on_trial_ && trial_values_ >= kTrialValues) JudgeDictionary();
  }

  void AddTo(BloomBuilder& bloom, const LeafCells& cells) const override {
    if (cells.present().empty()) return;
    const auto read = Physical::Reader(cells.column());
    Physical physical = physical_;
    for (const int32_t cell : cells.present()) bloom.Add(physical.Bytes(read(cell)));
  }

  bool must_end_page() const override {
    return indexed_ && (rejected_ || dictionary_bytes() >= most_dictionary_bytes_);
  }

  PageValues EndPage(std::string& out) override {
    if (on_trial_ && trial_values_ > 0 && page_number_ == 0) JudgeDictionary();
    page_.uses_dictionary = indexed_;
    if (indexed_) {
      const int width = IndexWidth(dictionary_.size());
      out += static_cast<char>(width);
      AppendHybrid<uint32_t>(indices_, width, out);
    } else if constexpr (kIsBoolean) {
      AppendBitPacked<uint8_t>({reinterpret_cast<const uint8_t*>(plain_.data()), plain_.size()}, 1, out);
    } else {
      out += plain_;
    }
    if (must_end_page()) indexed_ = on_trial_ = false;
    indices_.clear();
    plain_.clear();
    ++page_number_;
    return std::exchange(page_, {});
  }

  int32_t WriteDictionary(std::string& out) const override {
    for (uint32_t number = 0; number < dictionary_.size(); ++number) AppendValue(dictionary_[number], out);
    return static_cast<int32_t>(dictionary_.size());
  }

  std::string Statistic(const Value& bound) const override {
    return std::string(Physical(physical_).Bytes(static_cast<Native>(std::get<Bound>(bound))));
  }

  int64_t page_bytes() const override {
    return (std::ssize(plain_) / (kIsBoolean ? 8 : 1)) + (std::ssize(indices_) * IndexWidth(dictionary_.size()) / 8);
  }

  int64_t dictionary_bytes() const override { return dictionary_.value_bytes() + (dictionary_.size() * kPrefixBytes); }

  int64_t memory() const override {
    return static_cast<int64_t>(sizeof *this + plain_.capacity() + dictionary_.memory() +
                                ((indices_.capacity() + last_page_of_.capacity()) * sizeof(uint32_t)));
  }

 private:
  using Native = Physical::Native;
  using Bound = Physical::Bound;
  static constexpr bool kIsBoolean = std::is_same_v<Native, bool>;
  static constexpr bool kIsCostlyToCompare = std::is_same_v<Native, std::string_view>;
  static constexpr int64_t kPrefixBytes = std::is_same_v<Physical, ByteArrayPhysical> ? sizeof(uint32_t) : 0;

  struct Extremes {
    [[gnu::always_inline]] void Include(Native value) {
      if constexpr (std::is_floating_point_v<Native>) {
        if (std::isnan(value)) {
          has_nan = true;
          return;
        }
      }
      if (!any) [[unlikely]] {
        least = greatest = value;
        any = true;
      }
      least = Physical::Less(value, least) ? value : least;
      greatest = Physical::Less(greatest, value) ? value : greatest;
    }

    ValueRange Range() const {
      if (!any) return {};
      if constexpr (std::is_floating_point_v<Native>) {  // A zero stands for both zeros.
        return {.least = least == 0 ? -0.0 : double{least}, .greatest = greatest == 0 ? 0.0 : double{greatest}};
      }
      return {.least = Bound(least), .greatest = Bound(greatest)};
    }

    Native least{};
    Native greatest{};
    bool any = false;
    bool has_nan = false;
  };

  static char* CopyValue(std::string_view bytes, char* out) {
    const auto length = static_cast<uint32_t>(bytes.size());
    std::memcpy(out, &length, kPrefixBytes);
    return std::ranges::copy(bytes, out + kPrefixBytes).out;
  }

  static void AppendValue(std::string_view bytes, std::string& out) {
    const size_t start = out.size();
    out.resize(start + kPrefixBytes + bytes.size());
    CopyValue(bytes, out.data() + start);
  }

  void AppendPlain(const LeafCells& cells, Extremes& result) {
    const auto read = Physical::Reader(cells.column());
    Physical physical = physical_;  // Locals, which writes through char* cannot alias.
    Extremes extremes;
    size_t bytes = 0;
    for (const int32_t cell : cells.present()) bytes += physical.Bytes(read(cell)).size();
    page_.value_bytes += static_cast<int64_t>(bytes);
    const size_t start = plain_.size();
    const size_t end = start + bytes + (cells.present().size() * kPrefixBytes);
    plain_.resize_and_overwrite(end, [&](char* out, size_t /*size*/) {
      out += start;
      for (const int32_t cell : cells.present()) {
        const Native value = read(cell);
        extremes.Include(value);
        out = CopyValue(physical.Bytes(value), out);
      }
      return end;
    });
    result = extremes;
  }

  void AppendIndexed(const LeafCells& cells, Extremes& result) {
    const auto read = Physical::Reader(cells.column());
    Physical physical = physical_;
    Extremes extremes;
    const size_t start = indices_.size();
    indices_.resize(start + cells.present().size());
    if constexpr (kIsCostlyToCompare) last_page_of_.resize(dictionary_.size() + cells.present().size(), UINT32_MAX);
    uint32_t* index = indices_.data() + start;
    size_t value_bytes = 0;
    const char* readable_end = nullptr;  // Cells lie in order, so the bytes of later strings pad those before.
    if constexpr (kIsCostlyToCompare) readable_end = read(cells.present().back()).end();
    for (const int32_t cell : cells.present()) {
      const Native value = read(cell);
      const std::string_view bytes = physical.Bytes(value);
      const uint32_t number = dictionary_.Intern(bytes, kIsCostlyToCompare && readable_end - bytes.data() >= 8);
      *index++ = number;
      value_bytes += bytes.size();
      if constexpr (kIsCostlyToCompare) {
        if (std::exchange(last_page_of_[number], page_number_) == page_number_) continue;
      }
      extremes.Include(value);
    }
    result = extremes;
    page_.value_bytes += static_cast<int64_t>(value_bytes);
    if (!on_trial_) return;
    trial_values_ += std::ssize(cells.present());
    for (size_t at = start; at < indices_.size(); ++at)
      trial_runs_ += at == 0 || indices_[at] != indices_[at - 1] ? 1 : 0;
  }

  void JudgeDictionary() {
    on_trial_ = false;
    const bool has_short_runs = trial_values_ >= kTrialValues && trial_runs_ * kShortRun >= trial_values_;
    rejected_ = int64_t{dictionary_.size()} * 100 > (has_short_runs ? trial_runs_ : trial_values_) * kUniquePercent;
    if (!rejected_ || page_number_ > 0) return;
    // No page refers to the dictionary yet, so the chunk can do without one.
    for (const uint32_t number : std::exchange(indices_, {})) AppendValue(dictionary_[number], plain_);
    dictionary_ = {};
    last_page_of_ = std::vector<uint32_t>();
    indexed_ = false;
  }

  Physical physical_;
  int64_t most_dictionary_bytes_;
  bool indexed_ = !kIsBoolean;
  bool on_trial_ = !kIsBoolean;
  bool rejected_ = false;
  int64_t trial_values_ = 0;
  int64_t trial_runs_ = 0;
  Dictionary dictionary_;
  std::vector<uint32_t> last_page_of_;  // By dictionary number: a page's range looks at each string only once.
  uint32_t page_number_ = 0;
  std::vector<uint32_t> indices_;
  std::string plain_;
  PageValues page_;
};

}  // namespace

void ValueRange::Include(const ValueRange& other) {
  if (IsNull(other.least)) return;
  if (IsNull(least) || Compare(other.least, least) < 0) least = other.least;
  if (Compare(other.greatest, greatest) > 0) greatest = other.greatest;
}

std::unique_ptr<ValueEncoder> MakeValueEncoder(const parquet::ColumnDescriptor& column, int64_t most_dictionary_bytes) {
  const auto make = [&]<typename Physical>(Physical physical) -> std::unique_ptr<ValueEncoder> {
    return std::make_unique<TypedEncoder<Physical>>(physical, most_dictionary_bytes);
  };
  const bool decimal = column.logical_type()->is_decimal();
  switch (column.physical_type()) {
    case parquet::Type::BOOLEAN:
      return make(BooleanPhysical());
    case parquet::Type::INT32:
      return decimal ? make(NumberPhysical<int32_t, Int128, Int128>()) : make(NumberPhysical<int32_t, int64_t>());
    case parquet::Type::INT64:
      return decimal ? make(NumberPhysical<int64_t, Int128, Int128>()) : make(NumberPhysical<int64_t, int64_t>());
    case parquet::Type::FLOAT:
      return make(NumberPhysical<float, double>());
    case parquet::Type::DOUBLE:
      return make(NumberPhysical<double, double>());
    case parquet::Type::FIXED_LEN_BYTE_ARRAY:
      return decimal ? make(WideDecimalPhysical{.length = static_cast<size_t>(column.type_length())})
                     : make(FixedBytesPhysical());
    default:
      return make(ByteArrayPhysical());
  }
}

}  // namespace calve
