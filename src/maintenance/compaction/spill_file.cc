#include "maintenance/compaction/spill_file.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/error.h"
#include "storage/storage.h"
#include "storage/temporary_folder.h"

namespace calve {

SpillFile::SpillFile(const std::string& folder, Random& random)
    : file_(JoinLocation(TemporaryFolder(folder), "calve-" + random.Uuid()), O_RDWR | O_CREAT | O_EXCL, 0600) {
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
