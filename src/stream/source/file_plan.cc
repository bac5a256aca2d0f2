#include "stream/source/file_plan.h"

#include <unordered_set>

#include "base/error.h"
#include "stream/source/open_file.h"

namespace calve {
namespace {

// Up to this much is read again to make sure that a file has only grown.
constexpr int64_t kMostBytesToRecheck = int64_t{256} << 20;

bool IsUnchanged(const FileInfo& file, const FilePosition& position) {
  return file.size == position.size && file.modified_ns == position.modified_ns && file.identity == position.identity;
}

class FilePlanner {
 public:
  FilePlanner(Storage& storage, const SourceOptions& options, PositionBook& positions, bool thorough)
      : storage_(storage), options_(options), positions_(positions), thorough_(thorough) {}

  std::deque<FileWork> Plan() {
    std::vector<ListedFile> files = ListFiles(storage_, options_);
    for (const ListedFile& file : files) {
      if (positions_.Find(file.location) != nullptr) identities_.insert(file.info.identity);
    }
    for (ListedFile& file : files) Consider(std::move(file));
    return std::move(work_);
  }

 private:
  void Consider(ListedFile file) {
    const FilePosition* known = positions_.Find(file.location);
    if (known == nullptr) {
      const bool is_link = file.info.identity != 0 && !identities_.insert(file.info.identity).second;
      if (!is_link && file.info.size > 0) work_.push_back({.file = std::move(file)});
    } else if (!IsUnchanged(file.info, *known)) {
      if (!Continues(file, *known)) FailRewritten(file, *known);
      work_.push_back({.file = std::move(file), .from = *known});
    }
  }

  bool Continues(const ListedFile& file, const FilePosition& position) {
    const bool has_grown = file.info.identity == position.identity && file.info.size != position.size;
    const bool cheap = thorough_ && position.bytes <= kMostBytesToRecheck;
    return OpenAt(storage_, file, position, has_grown && !cheap ? Scrutiny::kEnds : Scrutiny::kEverything).has_value();
  }

  [[noreturn]] void FailRewritten(const ListedFile& file, const FilePosition& known) const {
    Fail(
        ErrorKind::kInvalid,
        "{0} was rewritten: it no longer starts with the {1} already loaded from it. Put the old contents back; or run "
        "`{2} --file {3} --to earliest` to load it again from its start, beside the rows it gave before; or `--to "
        "latest` to load only what is added from now on",
        file.info.location, Plural(known.lines, "line"), options_.reset_command, ShellWord(file.info.location));
  }

  Storage& storage_;
  const SourceOptions& options_;
  PositionBook& positions_;
  bool thorough_;
  std::unordered_set<uint64_t> identities_;
  std::deque<FileWork> work_;
};

}  // namespace

std::deque<FileWork> PlanFiles(Storage& storage, const SourceOptions& options, PositionBook& positions, bool thorough) {
  return FilePlanner(storage, options, positions, thorough).Plan();
}

}  // namespace calve
