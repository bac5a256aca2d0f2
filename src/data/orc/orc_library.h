#pragma once

#include <cstdint>
#include <orc/MemoryPool.hh>

// What the ORC library needs from its surroundings. Linking this also gives it a time zone database.
namespace calve {

// Counts what the library allocates, and throws a kInvalid error rather than hold more than `limit` bytes.
class OrcMemory final : public orc::MemoryPool {
 public:
  explicit OrcMemory(int64_t limit = INT64_MAX) : limit_(limit) {}

  char* malloc(uint64_t size) override;
  void free(char* bytes) override;

  int64_t held() const { return held_; }

 private:
  int64_t limit_;
  int64_t held_ = 0;
};

}  // namespace calve
