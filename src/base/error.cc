#include "base/error.h"

#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "base/log.h"

namespace calve {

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
  Log(LogLevel::kError, Format("internal fault at {}:{}: expected that {}", where.file_name(), where.line(), what));
  std::abort();
}

}  // namespace calve
