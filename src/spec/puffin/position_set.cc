#include "spec/position_set.h"

#include <libdeflate.h>
#include <roaring/roaring64.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>
#include <new>

#include "base/error.h"

namespace calve {
namespace {

constexpr std::string_view kVectorMagic = "\xD1\xD3\x39\x64";
constexpr size_t kVectorWordBytes = 4;

void AppendBigEndianWord(std::string& out, uint32_t word) {
  word = std::byteswap(word);
  out.append(reinterpret_cast<const char*>(&word), sizeof word);
}

uint32_t BigEndianWordAt(std::string_view bytes, size_t offset) {
  uint32_t word = 0;
  std::memcpy(&word, bytes.data() + offset, sizeof word);
  return std::byteswap(word);
}

uint32_t VectorChecksum(std::string_view bytes) { return libdeflate_crc32(0, bytes.data(), bytes.size()); }

}  // namespace

struct PositionSet::Bitmap {
  explicit Bitmap(roaring64_bitmap_t* owned) : bits(owned, roaring64_bitmap_free) {
    if (owned == nullptr) throw std::bad_alloc();
  }
  roaring64_bitmap_t* get() const { return bits.get(); }

  std::unique_ptr<roaring64_bitmap_t, decltype(&roaring64_bitmap_free)> bits;
};

PositionSet::PositionSet() : bitmap_(std::make_unique<Bitmap>(roaring64_bitmap_create())) {}
PositionSet::~PositionSet() = default;
PositionSet::PositionSet(const PositionSet& other)
    : bitmap_(std::make_unique<Bitmap>(roaring64_bitmap_copy(other.bitmap_->get()))) {}
PositionSet::PositionSet(PositionSet&& other) noexcept = default;

PositionSet& PositionSet::operator=(PositionSet other) noexcept {
  bitmap_.swap(other.bitmap_);
  return *this;
}

void PositionSet::Add(int64_t position) { roaring64_bitmap_add(bitmap_->get(), position); }

void PositionSet::Add(std::span<const int64_t> positions) {
  roaring64_bitmap_add_many(bitmap_->get(), positions.size(), reinterpret_cast<const uint64_t*>(positions.data()));
}

void PositionSet::Add(const PositionSet& other) { roaring64_bitmap_or_inplace(bitmap_->get(), other.bitmap_->get()); }

void PositionSet::Remove(const PositionSet& other) {
  roaring64_bitmap_andnot_inplace(bitmap_->get(), other.bitmap_->get());
}

bool PositionSet::Contains(int64_t position) const { return roaring64_bitmap_contains(bitmap_->get(), position); }
int64_t PositionSet::size() const { return static_cast<int64_t>(roaring64_bitmap_get_cardinality(bitmap_->get())); }
bool PositionSet::empty() const { return roaring64_bitmap_is_empty(bitmap_->get()); }

std::vector<int64_t> PositionSet::Between(int64_t begin, int64_t end) const {
  begin = std::max<int64_t>(begin, 0);
  if (begin >= end) return {};
  std::vector<int64_t> positions(roaring64_bitmap_range_cardinality(bitmap_->get(), begin, end));
  if (positions.empty()) return positions;
  const std::unique_ptr<roaring64_iterator_t, decltype(&roaring64_iterator_free)> cursor(
      roaring64_iterator_create(bitmap_->get()), roaring64_iterator_free);
  roaring64_iterator_move_equalorlarger(cursor.get(), begin);
  roaring64_iterator_read(cursor.get(), reinterpret_cast<uint64_t*>(positions.data()), positions.size());
  return positions;
}

std::string PositionSet::ToBlob() const {
  const PositionSet copy = *this;  // Others may be reading this one.
  roaring64_bitmap_t* bits = copy.bitmap_->get();
  roaring64_bitmap_run_optimize(bits);
  const size_t length = kVectorMagic.size() + roaring64_bitmap_portable_size_in_bytes(bits);
  if (length > std::numeric_limits<int32_t>::max()) Fail(ErrorKind::kInvalid, "a deletion vector cannot exceed 2 GiB");

  std::string blob;
  AppendBigEndianWord(blob, static_cast<uint32_t>(length));
  blob += kVectorMagic;
  blob.resize(kVectorWordBytes + length);
  roaring64_bitmap_portable_serialize(bits, blob.data() + kVectorWordBytes + kVectorMagic.size());
  AppendBigEndianWord(blob, VectorChecksum(std::string_view(blob).substr(kVectorWordBytes)));
  return blob;
}

PositionSet PositionSet::FromBlob(std::string_view blob, std::string_view location) {
  const auto require = [location](bool holds, std::string_view cause) {
    if (!holds) Fail(ErrorKind::kInvalid, "{}: a deletion vector is damaged: {}", location, cause);
  };
  require(blob.size() >= (2 * kVectorWordBytes) + kVectorMagic.size(), "it is too short");
  std::string_view body = blob.substr(kVectorWordBytes, blob.size() - (2 * kVectorWordBytes));
  require(BigEndianWordAt(blob, 0) == body.size(), "it is not as long as it says");
  require(body.starts_with(kVectorMagic), "its magic number is wrong");
  require(BigEndianWordAt(blob, blob.size() - kVectorWordBytes) == VectorChecksum(body), "its checksum is wrong");
  body.remove_prefix(kVectorMagic.size());

  require(!body.empty() && roaring64_bitmap_portable_deserialize_size(body.data(), body.size()) == body.size(),
          "its bitmap does not fill it");
  roaring64_bitmap_t* bits = roaring64_bitmap_portable_deserialize_safe(body.data(), body.size());
  require(bits != nullptr, "its bitmap cannot be read");
  PositionSet positions;
  positions.bitmap_->bits.reset(bits);
  const char* reason = nullptr;
  require(roaring64_bitmap_internal_validate(bits, &reason), "its bitmap contradicts itself");
  require(roaring64_bitmap_maximum(bits) <= std::numeric_limits<int64_t>::max(), "it holds a negative position");
  return positions;
}

}  // namespace calve
