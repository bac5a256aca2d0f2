#include "table/rows/key_map.h"

#include <gtest/gtest.h>

#include <map>
#include <random>
#include <string>

#include "table/rows/index/key_store.h"

namespace calve {
namespace {

uint32_t RowOfPlace(RowPlace place) { return place.row; }
uint32_t RowOfEntry(KeyEntry entry) { return entry.place.row; }

// As RowKeys spells it.
std::string IntegerKey(int64_t number) {
  return '\1' + std::string(reinterpret_cast<const char*>(&number), sizeof number);
}

TEST(KeyMap, AgreesWithAMapOnKeysOfEveryLength) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a failure must replay.
  KeyMap map;
  std::map<std::string, uint32_t> model;
  for (uint32_t row = 0; row < 30'000; ++row) {
    std::string key(random() % 16, '\0');
    for (char& byte : key) byte = static_cast<char>(random() % 2);
    const auto known = model.find(key);
    const std::optional<uint32_t> expected = known == model.end() ? std::nullopt : std::optional(known->second);
    ASSERT_EQ(map.Find(key).transform(RowOfEntry), expected);
    ASSERT_EQ(map.Put(key, {.row = row}).transform(RowOfPlace), expected);
    model[key] = row;
  }
}

TEST(KeyStore, AgreesWithAMapInMemoryAndOnDisk) {
  for (const int64_t memory : {int64_t{1} << 30, int64_t{32} << 10}) {
    std::mt19937 random(2);  // NOLINT(bugprone-random-generator-seed): a failure must replay.
    uint32_t row = 0;
    const auto is_live = [&](RowPlace place) { return place.row + 4000 > row; };
    KeyStore store({.memory_bytes = memory, .spill_folder = testing::TempDir()}, is_live);
    std::map<std::string, std::pair<uint32_t, std::string>> model;
    for (; row < 20'000; ++row) {
      const std::string key = IntegerKey(random() % 5000) + std::string(random() % 2, 'k');
      const std::optional<KeyEntry> found = store.Find(key);
      const auto known = model.find(key);
      const bool lives = known != model.end() && is_live({.row = known->second.first});
      ASSERT_EQ(found && is_live(found->place), lives);
      if (lives) {
        ASSERT_EQ(std::pair(found->place.row, std::string(found->version)), known->second);
      }
      model[key] = {row, std::string(random() % 3, static_cast<char>(row))};
      store.Put(key, {.row = row}, model[key].second);
      ASSERT_LE(store.memory(), memory);
    }
  }
}

TEST(KeyMap, TakesAtMost32BytesForAnIntegerKey) {
  KeyMap map;
  for (int64_t count = 1; count <= 300'000; ++count) {
    map.Put(IntegerKey(count), {});
    if (count >= 5000 && count % 100 == 0) {
      ASSERT_LE(map.memory(), 32 * count);
    }
  }
}

TEST(KeyMap, DoesNotGrowWithKeysThatHaveDied) {
  constexpr uint32_t kLive = 10'000;
  uint32_t newest = 0;
  KeyMap map([&](RowPlace place) { return place.row + kLive > newest; });
  for (; newest < 20 * kLive; ++newest) map.Put(IntegerKey(newest), {.row = newest});
  EXPECT_LE(map.memory(), 40 * kLive);
  for (uint32_t row = newest - kLive + 1; row < newest; ++row) {
    ASSERT_EQ(map.Find(IntegerKey(row)).transform(RowOfEntry), row);
  }
}

}  // namespace
}  // namespace calve
