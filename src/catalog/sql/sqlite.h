#pragma once

#include <memory>
#include <string>

#include "catalog/sql/connection.h"
#include "storage/storage.h"

struct sqlite3;

namespace calve {

// A connection to a database file that other processes use too. A transaction is the only writer. A disk that refuses
// is kIo.
class Sqlite final : public SqlConnection {
 public:
  // A file that may not be written is opened for reading.
  Sqlite(std::string path, bool create, int busy_timeout_ms = 60'000);
  ~Sqlite() override;

  SqlResult Run(std::string_view sql, const Parameters& parameters) override;
  void Transact(const std::function<void()>& work) override;

 private:
  [[noreturn]] void FailWithLastError() const;

  std::string path_;
  sqlite3* connection_ = nullptr;
};

SqlDatabase SqliteDatabase(const std::string& path, int busy_timeout_ms, const std::shared_ptr<Storage>& storage);

}  // namespace calve
