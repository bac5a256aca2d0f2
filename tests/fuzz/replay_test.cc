#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "fuzz/targets.h"

namespace calve {
namespace {

TEST(FuzzTargets, AcceptTheirSeedsAndSurviveEveryCut) {
  for (const FuzzTarget& target : PrepareFuzzTargets()) {
    SCOPED_TRACE(target.name);
    int refused = 0;
    for (const std::string& seed : target.seeds()) {
      target.parse(seed);
      for (size_t size = 0; size < seed.size(); ++size) refused += target.Accepts(seed.substr(0, size)) ? 0 : 1;
    }
    EXPECT_GT(refused, 0);
  }
}

// A file is named TARGET-ANYTHING.
TEST(FuzzTargets, SurviveTheKeptInputs) {
  const std::vector<FuzzTarget> targets = PrepareFuzzTargets();
  for (const auto& file : std::filesystem::directory_iterator(CALVE_FINDINGS)) {
    const std::string name = file.path().filename();
    SCOPED_TRACE(name);
    const auto target = std::ranges::find(targets, name.substr(0, name.find('-')), &FuzzTarget::name);
    ASSERT_NE(target, targets.end());
    std::ostringstream input;
    input << std::ifstream(file.path(), std::ios::binary).rdbuf();
    EXPECT_NO_THROW(target->Accepts(input.view()));
  }
}

}  // namespace
}  // namespace calve
