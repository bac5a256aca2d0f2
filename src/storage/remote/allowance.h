#pragma once

#include <atomic>
#include <cstdint>

namespace calve {

// Bytes of memory that the whole process may spend on one purpose.
class Allowance {
 public:
  constexpr explicit Allowance(int64_t bytes) : left_(bytes) {}

  // A part of it, given back on destruction.
  class Share {
   public:
    explicit Share(Allowance& whole) : whole_(whole) {}
    ~Share() { Clear(); }
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;

    // False, with nothing taken, if so much is not left.
    bool Grow(int64_t bytes) {
      if (whole_.left_.fetch_sub(bytes) < bytes) {
        whole_.left_ += bytes;
        return false;
      }
      bytes_ += bytes;
      return true;
    }

    void Clear() {
      whole_.left_ += bytes_;
      bytes_ = 0;
    }

   private:
    Allowance& whole_;
    int64_t bytes_ = 0;
  };

 private:
  std::atomic<int64_t> left_;
};

}  // namespace calve
