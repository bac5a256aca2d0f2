#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

// Theta sketches, which estimate how many distinct values there are, in the form of Apache DataSketches with its
// default seed and size.
namespace calve {

inline constexpr std::string_view kThetaBlobType = "apache-datasketches-theta-v1";

// The hash of every value seen whose hash is below `theta`.
struct ThetaSketch {
  static constexpr int64_t kKeepsAll = std::numeric_limits<int64_t>::max();

  int64_t theta = kKeepsAll;
  std::vector<int64_t> hashes;  // Positive and ascending.

  // Rounded down.
  int64_t Estimate() const;

  bool operator==(const ThetaSketch&) const = default;
};

// Exact up to 4,096 distinct values; beyond, the standard error is 1.6%. The order of the values makes no difference.
class ThetaSketchBuilder {
 public:
  // No bytes are no value, as in every DataSketches library.
  void Add(std::string_view bytes);

  ThetaSketch Build() const;

 private:
  int64_t theta_ = ThetaSketch::kKeepsAll;
  std::unordered_set<int64_t> hashes_;
};

// The sketch of the values of both.
ThetaSketch Union(const ThetaSketch& a, const ThetaSketch& b);

// Compact and ordered, in serial version 3.
std::string SerializeThetaSketch(const ThetaSketch& sketch);

// Reads a compact sketch of serial version 3, ordered or not. A fault is a kInvalid error that names `location`.
ThetaSketch ParseThetaSketch(std::string_view bytes, std::string_view location);

}  // namespace calve
