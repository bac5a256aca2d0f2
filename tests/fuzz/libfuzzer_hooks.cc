// `calve_fuzz --target=NAME CORPUS FLAGS...` puts the seeds in the folder and fuzzes. With no arguments it lists the
// names.
#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <span>

#include "base/text.h"
#include "fuzz/targets.h"

namespace calve {
namespace {

FuzzTarget chosen_target;

void ChooseTarget(std::span<char*> arguments) {
  const std::vector<FuzzTarget> targets = PrepareFuzzTargets();
  const auto found = std::ranges::find_if(targets, [&](const FuzzTarget& target) {
    return arguments.size() >= 2 && arguments[0] == Format("--target={}", target.name);
  });
  if (found == targets.end()) {
    if (!arguments.empty()) std::cerr << "There is no such target. There are:\n";
    for (const FuzzTarget& target : targets) std::cout << target.name << '\n';
    std::exit(arguments.empty() ? 0 : 2);
  }
  chosen_target = *found;
  const std::filesystem::path corpus = arguments[1];
  if (std::filesystem::is_regular_file(corpus)) return;  // One input to replay.
  std::filesystem::create_directories(corpus);
  for (int number = 0; const std::string& seed : chosen_target.seeds()) {
    std::ofstream(corpus / Format("seed-{}", ++number), std::ios::binary) << seed;
  }
}

}  // namespace
}  // namespace calve

// NOLINTNEXTLINE(readability-non-const-parameter): the signature is libFuzzer's.
extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) {
  calve::ChooseTarget(std::span(*arguments, *count).subspan(1));
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  calve::chosen_target.Accepts({reinterpret_cast<const char*>(bytes), size});
  return 0;
}
