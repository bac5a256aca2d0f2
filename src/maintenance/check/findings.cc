#include "maintenance/check/findings.h"

#include <utility>

#include "base/error.h"

namespace calve {

void Findings::Add(Finding finding) {
  const std::scoped_lock lock(mutex_);
  if (seen_.emplace(finding.rule, finding.file, finding.detail).second) findings_.push_back(std::move(finding));
}

std::vector<Finding> Findings::Take() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(findings_, {});
}

void Suspect::Damage(std::string_view rule, std::string detail) const {
  findings->Add({.rule = std::string(rule), .file = file, .snapshot_id = snapshot_id, .detail = std::move(detail)});
}

void Suspect::Warn(std::string_view rule, std::string detail) const {
  findings->Add({.is_damage = false,
                 .rule = std::string(rule),
                 .file = file,
                 .snapshot_id = snapshot_id,
                 .detail = std::move(detail)});
}

bool Suspect::Try(std::string_view rule, const std::function<void()>& work) const {
  try {
    work();
    return true;
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kUnavailable) throw;
    Damage(error.kind() == ErrorKind::kNotFound ? kMissingFileRule : rule, error.what());
    return false;
  }
}

bool Suspect::RequirePresent(Storage& storage, std::optional<int64_t> size) const {
  std::optional<FileInfo> info;
  if (!Try(kUnreadableFileRule, [&] { info = storage.Stat(file); })) return false;
  if (!info || info->is_folder) {
    Damage(kMissingFileRule, "the table needs it, and it is not there");
    return false;
  }
  if (size && *size != info->size) {
    Damage("file-size", Format("it has {}, but the table records {}", Plural(info->size, "byte"), FormatCount(*size)));
  }
  return true;
}

}  // namespace calve
