#include <gmock/gmock.h>

#include <random>

#include "base/error.h"
#include "spec/sample_table.h"

namespace calve {
namespace {

// Half of the changes fall near the end, where an Avro file has its records.
std::string Mutated(std::string bytes, std::mt19937& random) {
  constexpr std::string_view kTelling = "\xFF\x80\x01\x02-019\"[]{}";
  const size_t reach = random() % 2 == 0 ? bytes.size() : 150;
  const size_t at = bytes.size() - 1 - (random() % reach);
  switch (random() % 4) {
    case 0:
      return bytes.erase(at, 1 + (random() % 8));
    case 1:
      return bytes.insert(at, 1 + (random() % 9), kTelling[random() % kTelling.size()]);
    case 2:
      return bytes.replace(at, 1, 1, kTelling[random() % kTelling.size()]);
    default:
      return bytes.replace(at, 1, 1, static_cast<char>(random()));
  }
}

// Any other exception fails the test by escaping.
void ExpectOnlyErrorsNaming(const std::string& location, const std::string& sound,
                            const std::function<void(const std::string&)>& read) {
  constexpr uint32_t kSeeds = 1500;
  read(sound);
  uint32_t refused = 0;
  for (uint32_t seed = 0; seed < kSeeds; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    try {
      read(Mutated(sound, random));
    } catch (const Error& error) {
      ASSERT_EQ(error.kind(), ErrorKind::kInvalid);
      ASSERT_THAT(error.what(), testing::HasSubstr(location));
      ++refused;
    }
  }
  EXPECT_GT(refused, kSeeds / 2);
}

TEST(DamagedFiles, Manifests) {
  const TableMetadata table = SampleTable(3);
  const auto manifest = CommittedManifest(table, {{.file = SampleFile()}, {.file = SampleFile()}});
  for (const std::string& sound : {manifest.bytes, Uncompressed(manifest.bytes)}) {
    ExpectOnlyErrorsNaming("/t/m.avro", sound,
                           [&](const std::string& bytes) { EntriesOf({bytes, manifest.file}, table); });
  }
}

TEST(DamagedFiles, ManifestLists) {
  const std::vector manifests(3, CommittedManifest(SampleTable(3), {{.file = SampleFile()}}).file);
  ExpectOnlyErrorsNaming("list.avro", Uncompressed(WriteManifestList(3, {}, manifests)),
                         [](const std::string& bytes) { ReadManifestList(bytes, "list.avro"); });
}

TEST(DamagedFiles, Metadata) {
  for (const int version : {1, 3}) {
    const TableMetadata table = Appended(Appended(SampleTable(version), 1), 2);
    ExpectOnlyErrorsNaming("m.json", SerializeTableMetadata(table, version == 1), [](const std::string& bytes) {
      SerializeTableMetadata(ParseTableMetadata(bytes, "m.json"));
    });
  }
}

}  // namespace
}  // namespace calve
