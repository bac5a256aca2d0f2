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
    Run("PRAGMA synchronous = EXTRA", {});
  } catch (...) {
    sqlite3_close(connection_);
    throw;
  }
}

Sqlite::~Sqlite() { sqlite3_close(connection_); }

SqlResult Sqlite::Run(std::string_view sql, const Parameters& parameters) {
  sqlite3_stmt* statement = nullptr;
  if (sqlite3_prepare_v2(connection_, sql.data(), static_cast<int>(sql.size()), &statement, nullptr) != SQLITE_OK) {
    FailWithLastError();
  }
  const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)> finalizer(statement, sqlite3_finalize);
  int index = 0;
  for (const std::string& text : parameters) {
    if (sqlite3_bind_text64(statement, ++index, text.data(), text.size(), SQLITE_STATIC, SQLITE_UTF8) != SQLITE_OK) {
      FailWithLastError();
    }
  }
  SqlResult result;
  int status = SQLITE_OK;
  while ((status = sqlite3_step(statement)) == SQLITE_ROW) {
    Properties& row = result.rows.emplace_back();
    for (int column = 0; column < sqlite3_column_count(statement); ++column) {
      const auto* bytes = reinterpret_cast<const char*>(sqlite3_column_text(statement, column));
      if (bytes == nullptr) continue;
      row[ToLower(sqlite3_column_name(statement, column))].assign(bytes, sqlite3_column_bytes(statement, column));
    }
  }
  if (status != SQLITE_DONE) FailWithLastError();
  result.matched = sqlite3_changes64(connection_);
  return result;
}

void Sqlite::Transact(const std::function<void()>& work) {
  // A transaction that began as a reader would be refused the write lock without waiting for it.
  Run("BEGIN IMMEDIATE", {});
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
  const int code = sqlite3_extended_errcode(connection_);
  switch (PrimaryCode(code)) {
    case SQLITE_BUSY:
    case SQLITE_LOCKED:
      Fail(ErrorKind::kUnavailable, "another process keeps the catalog {} locked. Try again when it has finished",
           path_);
    case SQLITE_CONSTRAINT:
      if (code != SQLITE_CONSTRAINT_PRIMARYKEY && code != SQLITE_CONSTRAINT_UNIQUE) {
        Fail(ErrorKind::kInvalid, "a rule of the catalog {} forbids the change: {}", path_, cause);
      }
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

SqlDatabase SqliteDatabase(const std::string& path, int busy_timeout_ms, const std::shared_ptr<Storage>& storage) {
  return {.product = "SQLite",
          .place = path,
          .columns_query = "SELECT name FROM pragma_table_info(?)",
          .connect = [=](bool create) -> std::unique_ptr<SqlConnection> {
            if (!create && !storage->Stat(path)) return nullptr;
            if (create) storage->CreateFolder(std::string(ParentOf(path)));
            return std::make_unique<Sqlite>(path, create, busy_timeout_ms);
          }};
}

}  // namespace calve
