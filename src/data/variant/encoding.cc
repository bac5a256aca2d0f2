#include "data/variant/encoding.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/error.h"
#include "base/limits.h"

namespace calve {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr uint8_t kVariantVersion = 1;
constexpr size_t kLongestShortString = 63;

uint32_t SizeAt(std::string_view table, size_t index, size_t width) {
  uint32_t size = 0;
  std::memcpy(&size, table.substr(index * width).data(), width);
  return size;
}

size_t WidthOfSize(size_t size) {
  if (size > INT32_MAX) Fail(ErrorKind::kInvalid, "a variant cannot hold more than 2 GiB");
  return (std::bit_width(size | 1U) + 7) / 8;
}

void AppendSize(size_t size, size_t width, std::string& out) {
  out.append(reinterpret_cast<const char*>(&size), width);
}

char FirstByte(VariantKind kind, size_t header) { return static_cast<char>(static_cast<size_t>(kind) | (header << 2)); }

void AppendSized(VariantTag tag, std::string_view bytes, std::string& out) {
  AppendVariantPrimitive(tag, {}, out);
  AppendSize(bytes.size(), sizeof(uint32_t), out);
  out += bytes;
}

// An array has no ids, so their width is zero.
void WrapItems(std::span<const VariantItem> items, size_t id_width, size_t start, std::string& out) {
  const size_t offset_width = WidthOfSize(out.size() - start);
  const size_t is_large = items.size() > UINT8_MAX ? 1 : 0;
  std::string head(
      1, id_width == 0 ? FirstByte(VariantKind::kArray, (is_large << 2) | (offset_width - 1))
                       : FirstByte(VariantKind::kObject, (is_large << 4) | ((id_width - 1) << 2) | (offset_width - 1)));
  AppendSize(items.size(), is_large == 1 ? sizeof(uint32_t) : 1, head);
  for (const VariantItem& item : items) AppendSize(item.id, id_width, head);
  for (const VariantItem& item : items) AppendSize(item.offset, offset_width, head);
  AppendSize(out.size() - start, offset_width, head);
  out.insert(start, head);
}

}  // namespace

void FailDamagedVariant(std::string_view cause) { Fail(ErrorKind::kInvalid, "a variant is damaged: {}", cause); }

void CheckVariantDepth(int depth) {
  if (depth <= ProcessLimits().nesting) return;
  Fail(ErrorKind::kInvalid, "a variant nests more than {} levels deep. Raise the limit with --max-nesting",
       ProcessLimits().nesting);
}

std::string_view TakeVariantBytes(std::string_view& bytes, uint64_t count) {
  if (count > bytes.size()) FailDamagedVariant("it ends early");
  const std::string_view taken = bytes.substr(0, count);
  bytes.remove_prefix(count);
  return taken;
}

uint32_t TakeVariantSize(std::string_view& bytes, size_t width) {
  return SizeAt(TakeVariantBytes(bytes, width), 0, width);
}

VariantKind KindOfVariant(std::string_view value) { return static_cast<VariantKind>(TakeVariantSize(value, 1) & 3U); }

VariantNames::VariantNames(std::string_view metadata) {
  const uint32_t header = TakeVariantSize(metadata, 1);
  if (const uint32_t version = header & 0xFU; version != kVariantVersion) {
    Fail(ErrorKind::kInvalid, "a variant is of version {}, and Calve reads only version {}", version, kVariantVersion);
  }
  width_ = (header >> 6) + 1;
  size_ = TakeVariantSize(metadata, width_);
  // Some writers leave out the one offset of an empty list.
  if (size_ > 0) offsets_ = TakeVariantBytes(metadata, (uint64_t{size_} + 1) * width_);
  text_ = metadata;
}

std::string_view VariantNames::operator[](uint32_t id) const {
  if (id >= size_) FailDamagedVariant("a field has no name");
  const uint32_t begin = SizeAt(offsets_, id, width_);
  const uint32_t end = SizeAt(offsets_, size_t{id} + 1, width_);
  if (begin > end || end > text_.size()) FailDamagedVariant("a name lies outside its metadata");
  return text_.substr(begin, end - begin);
}

VariantContainer::VariantContainer(std::string_view value) {
  const bool is_object = KindOfVariant(value) == VariantKind::kObject;
  const uint32_t header = TakeVariantSize(value, 1) >> 2;
  offset_width_ = (header & 3U) + 1;
  if (is_object) id_width_ = ((header >> 2) & 3U) + 1;
  size_ = TakeVariantSize(value, (header & (is_object ? 16U : 4U)) != 0 ? sizeof(uint32_t) : 1);
  ids_ = TakeVariantBytes(value, size_ * id_width_);
  offsets_ = TakeVariantBytes(value, (uint64_t{size_} + 1) * offset_width_);
  items_ = TakeVariantBytes(value, SizeAt(offsets_, size_, offset_width_));
}

uint32_t VariantContainer::id(uint32_t index) const { return SizeAt(ids_, index, id_width_); }

uint32_t VariantContainer::offset(uint32_t index) const {
  const uint32_t offset = SizeAt(offsets_, index, offset_width_);
  if (offset >= items_.size()) FailDamagedVariant("an item lies outside its container");
  return offset;
}

std::string MakeVariantMetadata(std::span<const std::string_view> names) {
  size_t bytes = 0;
  for (const std::string_view name : names) bytes += name.size();
  const size_t width = WidthOfSize(std::max(bytes, names.size()));
  std::string metadata(1, static_cast<char>(kVariantVersion | ((width - 1) << 6)));
  metadata.reserve(1 + ((names.size() + 2) * width) + bytes);
  AppendSize(names.size(), width, metadata);
  AppendSize(0, width, metadata);
  for (size_t end = 0; const std::string_view name : names) AppendSize(end += name.size(), width, metadata);
  for (const std::string_view name : names) metadata += name;
  return metadata;
}

void AppendVariantPrimitive(VariantTag tag, std::string_view bytes, std::string& out) {
  out += FirstByte(VariantKind::kPrimitive, static_cast<size_t>(tag));
  out += bytes;
}

void AppendVariantString(std::string_view text, std::string& out) {
  if (text.size() > kLongestShortString) {
    AppendSized(VariantTag::kString, text, out);
  } else {
    out += FirstByte(VariantKind::kShortString, text.size());
    out += text;
  }
}

void AppendVariantBinary(std::string_view bytes, std::string& out) { AppendSized(VariantTag::kBinary, bytes, out); }

void AppendVariantDecimal(Int128 unscaled, int32_t precision, int32_t scale, std::string& out) {
  const size_t doublings = (precision > 9 ? 1 : 0) + (precision > 18 ? 1 : 0);
  AppendVariantPrimitive(static_cast<VariantTag>(static_cast<size_t>(VariantTag::kDecimal4) + doublings), {}, out);
  out += static_cast<char>(scale);
  out.append(reinterpret_cast<const char*>(&unscaled), sizeof(int32_t) << doublings);
}

void WrapVariantArray(std::span<const VariantItem> elements, size_t start, std::string& out) {
  WrapItems(elements, 0, start, out);
}

void WrapVariantObject(std::span<VariantItem> fields, size_t start, std::string& out) {
  std::ranges::sort(fields, {}, &VariantItem::name);
  if (const auto twice = std::ranges::adjacent_find(fields, {}, &VariantItem::name); twice != fields.end()) {
    Fail(ErrorKind::kInvalid, "an object has the key {} twice, which a variant cannot hold", Quote(twice->name));
  }
  uint32_t highest_id = 0;
  for (const VariantItem& field : fields) highest_id = std::max(highest_id, field.id);
  WrapItems(fields, WidthOfSize(highest_id), start, out);
}

}  // namespace calve
