#include "base/error.h"

#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "base/log.h"

namespace calve {
namespace {

std::atomic<bool> broken_invariants_throw = false;

}  // namespace

void ThrowOnBrokenInvariants() { broken_invariants_throw = true; }

void FailWithErrno(int code, std::string_view action, std::string_view path) {
  ErrorKind kind = ErrorKind::kIo;
  if (code == ENOENT) kind = ErrorKind::kNotFound;
  if (code == EEXIST) kind = ErrorKind::kAlreadyExists;
  std::string_view advice;
  if (code == ENOSPC || code == EDQUOT) advice = ". Free some space and run the command again";
  if (code == EACCES || code == EROFS) advice = ". Check the permissions and run the command again";
  Fail(kind, "cannot {} {}: {}{}", action, path, std::generic_category().message(code), advice);
}

void AbortOnBrokenInvariant(const char* what, std::source_location where) {
  const std::string message =
      Format("internal fault at {}:{}: expected that {}", where.file_name(), where.line(), what);
  if (broken_invariants_throw) throw std::logic_error(message);
  Log(LogLevel::kError, message);
  std::abort();
}

}  // namespace calve
