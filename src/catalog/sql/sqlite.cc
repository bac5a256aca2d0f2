#include "catalog/sql/sqlite.h"

#include <sqlite3.h>

#include <cerrno>
#include <memory>

#include "base/error.h"

namespace calve {
namespace {

int PrimaryCode(int code) { return code & 0xFF; }

// These stop a COMMIT before the step that makes it count. Any other, such as a failed sync, may come after it.
bool FailedBeforeCommitPoint(int code) {
  const int primary = PrimaryCode(code);
  return primary == SQLITE_BUSY || primary == SQLITE_FULL || primary == SQLITE_READONLY || primary == SQLITE_CANTOPEN ||
         code == SQLITE_IOERR_WRITE;
}

}  // namespace

Sqlite::Sqlite(std::string path, bool create, int busy_timeout_ms) : path_(std::move(path)) {
  const int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_EXRESCODE | (create ? SQLITE_OPEN_CREATE : 0);
  try {
    if (sqlite3_open_v2(path_.c_str(), &connection_, flags, nullptr) != SQLITE_OK) FailWithLastError();
    sqlite3_busy_timeout(connection_, busy_timeout_ms);
    // The rollback journal stays, because a write-ahead log cannot be read from a read-only folder. Deleting the
    // journal is the commit, and only EXTRA syncs that.
    Execute("PRAGMA synchronous = EXTRA");
  } catch (...) {
    sqlite3_close(connection_);
    throw;
  }
}

Sqlite::~Sqlite() { sqlite3_close(connection_); }

std::vector<std::string> Sqlite::Query(std::string_view sql, Parameters parameters) {
  sqlite3_stmt* statement = nullptr;
  if (sqlite3_prepare_v2(connection_, sql.data(), static_cast<int>(sql.size()), &statement, nullptr) != SQLITE_OK) {
    FailWithLastError();
  }
  const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)> finalizer(statement, sqlite3_finalize);
  int index = 0;
  for (const std::string_view text : parameters) {
    const char* bytes = text.empty() ? "" : text.data();
    if (sqlite3_bind_text64(statement, ++index, bytes, text.size(), SQLITE_STATIC, SQLITE_UTF8) != SQLITE_OK) {
      FailWithLastError();
    }
  }
  std::vector<std::string> values;
  int status = SQLITE_OK;
  while ((status = sqlite3_step(statement)) == SQLITE_ROW) {
    const auto* bytes = reinterpret_cast<const char*>(sqlite3_column_text(statement, 0));
    values.emplace_back(bytes == nullptr ? "" : bytes, sqlite3_column_bytes(statement, 0));
  }
  if (status != SQLITE_DONE) FailWithLastError();
  return values;
}

int64_t Sqlite::Execute(std::string_view sql, Parameters parameters) {
  Query(sql, parameters);
  return sqlite3_changes64(connection_);
}

void Sqlite::Transact(const std::function<void()>& work) {
  // A transaction that began as a reader would be refused the write lock without waiting for it.
  Execute("BEGIN IMMEDIATE");
  try {
    work();
    const int status = sqlite3_exec(connection_, "COMMIT", nullptr, nullptr, nullptr);
    if (status == SQLITE_OK) return;
    if (FailedBeforeCommitPoint(status)) FailWithLastError();
    Fail(ErrorKind::kOutcomeUnknown, "the catalog {} failed while committing: {}", path_, sqlite3_errmsg(connection_));
  } catch (...) {
    if (sqlite3_get_autocommit(connection_) == 0) sqlite3_exec(connection_, "ROLLBACK", nullptr, nullptr, nullptr);
    throw;
  }
}

void Sqlite::FailWithLastError() const {
  const char* cause = sqlite3_errmsg(connection_);
  switch (PrimaryCode(sqlite3_extended_errcode(connection_))) {
    case SQLITE_BUSY:
    case SQLITE_LOCKED:
      Fail(ErrorKind::kUnavailable, "another process keeps the catalog {} locked. Try again when it has finished",
           path_);
    case SQLITE_CONSTRAINT:
      Fail(ErrorKind::kAlreadyExists, "the catalog {} holds that name already: {}", path_, cause);
    case SQLITE_FULL:
      FailWithErrno(ENOSPC, "write the catalog", path_);
    case SQLITE_READONLY:
    case SQLITE_CANTOPEN:
    case SQLITE_PERM:
      Fail(ErrorKind::kIo, "cannot use the catalog {}: {}. Check the permissions of the file and its folder", path_,
           cause);
    case SQLITE_IOERR:
    case SQLITE_NOMEM:
      Fail(ErrorKind::kIo, "cannot use the catalog {}: {}. Check the disk and its free space", path_, cause);
    default:
      Fail(ErrorKind::kInvalid, "{} is damaged or is not a catalog: {}", path_, cause);
  }
}

}  // namespace calve
