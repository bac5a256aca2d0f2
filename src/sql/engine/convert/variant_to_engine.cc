#include <map>
#include <optional>

#include "base/error.h"
#include "data/variant/encoding.h"
#include "sql/engine/convert/cells.h"
#include "sql/engine/convert/types.h"
#include "sql/engine/convert/variants.h"

namespace calve {
namespace {

// Makes room for one row's entries in a list vector, and gives the index of the first.
duckdb::idx_t GrowList(duckdb::Vector& list, duckdb::idx_t row, size_t count) {
  const duckdb::idx_t first = duckdb::ListVector::GetListSize(list);
  duckdb::ListVector::Reserve(list, first + count);
  duckdb::ListVector::SetListSize(list, first + count);
  duckdb::ListVector::GetData(list)[row] = {first, count};
  return first;
}

// One value in DuckDB's form: its keys, its parts in preorder, what each container holds, and the parts' bytes.
class EngineVariant {
 public:
  EngineVariant(std::string_view metadata, std::string_view value) : names_(metadata), unread_(value.size()) {
    Add(value, 0);
  }

  void PutIn(duckdb::Vector& vector, duckdb::idx_t row) const {
    using duckdb::FlatVector;
    using duckdb::VariantVector;
    duckdb::idx_t at = GrowList(VariantVector::GetKeys(vector), row, keys_.size());
    duckdb::Vector& keys = duckdb::ListVector::GetEntry(VariantVector::GetKeys(vector));
    for (const std::string_view key : keys_) {
      FlatVector::GetData<duckdb::string_t>(keys)[at++] = duckdb::StringVector::AddString(keys, key.data(), key.size());
    }
    at = GrowList(VariantVector::GetChildren(vector), row, children_.size());
    for (const Child& child : children_) {
      duckdb::Vector& key_indexes = VariantVector::GetChildrenKeysIndex(vector);
      FlatVector::GetData<uint32_t>(key_indexes)[at] = child.key.value_or(0);
      if (!child.key) FlatVector::SetNull(key_indexes, at, true);
      FlatVector::GetData<uint32_t>(VariantVector::GetChildrenValuesIndex(vector))[at++] = child.part;
    }
    at = GrowList(VariantVector::GetValues(vector), row, parts_.size());
    for (const Part& part : parts_) {
      FlatVector::GetData<uint8_t>(VariantVector::GetValuesTypeId(vector))[at] = static_cast<uint8_t>(part.type);
      FlatVector::GetData<uint32_t>(VariantVector::GetValuesByteOffset(vector))[at++] = part.offset;
    }
    duckdb::Vector& data = VariantVector::GetData(vector);
    FlatVector::GetData<duckdb::string_t>(data)[row] = duckdb::StringVector::AddStringOrBlob(data, bytes_);
  }

 private:
  using Kind = duckdb::VariantLogicalType;

  struct Part {
    Kind type;
    uint32_t offset;
  };
  struct Child {
    std::optional<uint32_t> key;
    uint32_t part = 0;
  };

  void Add(std::string_view bytes, int depth) {
    const VariantKind kind = KindOfVariant(bytes);
    if (kind == VariantKind::kObject || kind == VariantKind::kArray) {
      AddContainer(bytes, kind == VariantKind::kObject, depth + 1);
      return;
    }
    const size_t size = bytes.size();
    const uint32_t header = TakeVariantSize(bytes, 1) >> 2;
    if (kind == VariantKind::kShortString) {
      AddSized(Kind::VARCHAR, TakeVariantBytes(bytes, header));
    } else {
      AddPrimitive(static_cast<VariantTag>(header), bytes);
    }
    Spend(size - bytes.size());
  }

  // Items that shared their bytes could make a small value grow without end.
  void Spend(size_t bytes) {
    if (bytes > unread_) FailDamagedVariant("its items overlap");
    unread_ -= bytes;
  }

  void AddContainer(std::string_view bytes, bool is_object, int depth) {
    CheckVariantDepth(depth);
    const VariantContainer container(bytes);
    Spend(container.items().data() - bytes.data());
    const size_t first = children_.size();
    Start(is_object ? Kind::OBJECT : Kind::ARRAY);
    AddVarint(container.size());
    if (container.size() > 0) AddVarint(first);
    children_.resize(first + container.size());
    for (uint32_t index = 0; index < container.size(); ++index) {
      if (is_object) children_[first + index].key = KeyOf(container.id(index));
      children_[first + index].part = parts_.size();
      Add(container.items().substr(container.offset(index)), depth);
    }
  }

  uint32_t KeyOf(uint32_t id) {
    const auto [known, is_new] = key_by_id_.try_emplace(id, keys_.size());
    if (is_new) keys_.push_back(Text(names_[id]));
    return known->second;
  }

  static std::string_view Text(std::string_view bytes) {
    if (!IsUtf8(bytes)) FailDamagedVariant("it holds text that is not UTF-8");
    return bytes;
  }

  void AddPrimitive(VariantTag tag, std::string_view& bytes) {
    const auto copy = [&](Kind type, size_t size) {
      Start(type);
      bytes_ += TakeVariantBytes(bytes, size);
    };
    const auto sized = [&](Kind type) {
      const uint32_t size = TakeVariantSize(bytes, sizeof(uint32_t));
      AddSized(type, TakeVariantBytes(bytes, size));
    };
    // NOLINTBEGIN(readability-avoid-return-with-void-value): a table reads better than breaks.
    switch (tag) {
        // clang-format off
      case VariantTag::kNull: return Start(Kind::VARIANT_NULL);
      case VariantTag::kTrue: return Start(Kind::BOOL_TRUE);
      case VariantTag::kFalse: return Start(Kind::BOOL_FALSE);
      case VariantTag::kInt8: return copy(Kind::INT8, 1);
      case VariantTag::kInt16: return copy(Kind::INT16, 2);
      case VariantTag::kInt32: return copy(Kind::INT32, 4);
      case VariantTag::kInt64: return copy(Kind::INT64, 8);
      case VariantTag::kFloat: return copy(Kind::FLOAT, 4);
      case VariantTag::kDouble: return copy(Kind::DOUBLE, 8);
      case VariantTag::kDecimal4: return AddDecimal<int32_t>(9, bytes);
      case VariantTag::kDecimal8: return AddDecimal<int64_t>(18, bytes);
      case VariantTag::kDecimal16: return AddDecimal<Int128>(kMaxDecimalPrecision, bytes);
      case VariantTag::kDate: return copy(Kind::DATE, 4);
      case VariantTag::kTime: return copy(Kind::TIME_MICROS, 8);
      case VariantTag::kTimestamp: return copy(Kind::TIMESTAMP_MICROS, 8);
      case VariantTag::kTimestampTz: return copy(Kind::TIMESTAMP_MICROS_TZ, 8);
      case VariantTag::kTimestampNs: return copy(Kind::TIMESTAMP_NANOS, 8);
      case VariantTag::kTimestampTzNs: copy(Kind::TIMESTAMP_NANOS, 8); bytes_ += kZonedNanosMark; return;
      case VariantTag::kBinary: return sized(Kind::BLOB);
      case VariantTag::kString: return sized(Kind::VARCHAR);
      case VariantTag::kUuid: Start(Kind::UUID); return AddNumber(UuidToEngine(TakeVariantBytes(bytes, 16).data()));
        // clang-format on
    }
    // NOLINTEND(readability-avoid-return-with-void-value)
    FailDamagedVariant(Format("{} is no type that Calve knows", static_cast<int>(tag)));
  }

  // `width` is the most digits that DuckDB keeps in a T. A value with more goes in the widest form.
  template <typename T>
  void AddDecimal(uint32_t width, std::string_view& bytes) {
    const uint32_t scale = TakeVariantSize(bytes, 1);
    T unscaled = 0;
    std::memcpy(&unscaled, TakeVariantBytes(bytes, sizeof unscaled).data(), sizeof unscaled);
    const auto fits = [&](uint32_t digits) {
      const Int128 bound = PowerOfTen(static_cast<int32_t>(digits));
      return scale <= digits && -bound < unscaled && unscaled < bound;
    };
    if (!fits(kMaxDecimalPrecision)) FailDamagedVariant("a decimal has more than 38 digits");
    Start(Kind::DECIMAL);
    AddVarint(fits(width) ? width : kMaxDecimalPrecision);
    AddVarint(scale);
    fits(width) ? AddNumber(unscaled) : AddNumber(Int128{unscaled});
  }

  void AddSized(Kind type, std::string_view bytes) {
    Start(type);
    AddVarint(bytes.size());
    bytes_ += type == Kind::VARCHAR ? Text(bytes) : bytes;
  }

  template <typename T>
  void AddNumber(T number) {
    bytes_.append(reinterpret_cast<const char*>(&number), sizeof number);
  }

  void AddVarint(size_t number) {
    for (; number >= 0x80; number >>= 7) bytes_ += static_cast<char>(number | 0x80);
    bytes_ += static_cast<char>(number);
  }

  void Start(Kind type) { parts_.push_back({.type = type, .offset = static_cast<uint32_t>(bytes_.size())}); }

  VariantNames names_;
  size_t unread_;
  std::map<uint32_t, uint32_t> key_by_id_;
  std::vector<std::string_view> keys_;
  std::vector<Part> parts_;
  std::vector<Child> children_;
  std::string bytes_;
};

}  // namespace

void PutEngineVariant(std::string_view metadata, std::string_view value, duckdb::Vector& vector, duckdb::idx_t row) {
  EngineVariant(metadata, value).PutIn(vector, row);
}

}  // namespace calve
