#include "storage/spill_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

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
  const size_t step = std::min(bytes.size(), size_t{128} << 10);
  std::string hidden(step, '\0');
  for (size_t at = 0; at < bytes.size(); at += step) {
    const std::string_view part = bytes.substr(at, step);
    cipher_.Apply(0, offset + at, part, hidden.data());
    file_.WriteAt(offset + static_cast<int64_t>(at), {hidden.data(), part.size()});
  }
  return offset;
}

void SpillFile::Read(int64_t offset, std::span<char> out) const {
  if (file_.ReadAt(offset, out) != out.size()) Fail(ErrorKind::kIo, "the spill file {} is cut short", file_.path());
  cipher_.Apply(0, offset, {out.data(), out.size()}, out.data());
}

}  // namespace calve
