#include "maintenance/compaction/spill_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>

#include "base/error.h"
#include "storage/storage.h"

namespace calve {
namespace {

std::string FolderToSpillIn(const std::string& chosen) {
  if (!chosen.empty()) return chosen;
  const char* temporary = secure_getenv("TMPDIR");
  return temporary != nullptr && *temporary != '\0' ? temporary : "/tmp";
}

}  // namespace

SpillFile::SpillFile(const std::string& folder, Random& random)
    : file_(JoinLocation(FolderToSpillIn(folder), "calve-" + random.Uuid()), O_RDWR | O_CREAT | O_EXCL, 0600) {
  unlink(file_.path().c_str());
}

int64_t SpillFile::Append(std::string_view bytes) {
  const int64_t offset = size_.fetch_add(std::ssize(bytes));
  file_.WriteAt(offset, bytes);
  return offset;
}

void SpillFile::Read(int64_t offset, std::span<char> out) const {
  if (file_.ReadAt(offset, out) != out.size()) Fail(ErrorKind::kIo, "the spill file {} is cut short", file_.path());
}

}  // namespace calve
