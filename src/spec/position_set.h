#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace calve {

// Positions of rows in one data file, as a Roaring bitmap. Any number of threads may read one. One that
// has been moved from may only be assigned to.
class PositionSet {
 public:
  PositionSet();
  ~PositionSet();
  PositionSet(const PositionSet& other);
  PositionSet(PositionSet&& other) noexcept;
  PositionSet& operator=(PositionSet other) noexcept;

  void Add(int64_t position);
  void Add(std::span<const int64_t> positions);
  void Add(const PositionSet& other);
  void Remove(const PositionSet& other);

  bool Contains(int64_t position) const;
  int64_t size() const;
  bool empty() const;

  // Those from `begin` up to `end`, ascending.
  std::vector<int64_t> Between(int64_t begin, int64_t end) const;

  // A whole deletion-vector-v1 blob: length, magic, bitmap and checksum.
  std::string ToBlob() const;

  // A damaged blob is a kInvalid error that names `location`.
  static PositionSet FromBlob(std::string_view blob, std::string_view location);

 private:
  struct Bitmap;
  std::unique_ptr<Bitmap> bitmap_;
};

}  // namespace calve
