#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

struct sqlite3;

namespace calve {

// A connection to a database file that other processes use too. For one thread at a time. A lock that is not released
// within the timeout is kUnavailable; a disk that refuses is kIo.
class Sqlite {
 public:
  using Parameters = std::initializer_list<std::string_view>;

  // A file that may not be written is opened for reading.
  Sqlite(std::string path, bool create, int busy_timeout_ms = 60'000);
  ~Sqlite();
  Sqlite(const Sqlite&) = delete;
  Sqlite& operator=(const Sqlite&) = delete;

  // The first column of each row, with NULL as the empty string.
  std::vector<std::string> Query(std::string_view sql, Parameters parameters = {});

  // Returns the number of rows changed. A duplicate key is kAlreadyExists.
  int64_t Execute(std::string_view sql, Parameters parameters = {});

  // Runs `work` as the only writer, and on return its changes survive a loss of power. After any error but
  // kOutcomeUnknown, none were made.
  void Transact(const std::function<void()>& work);

 private:
  [[noreturn]] void FailWithLastError() const;

  std::string path_;
  sqlite3* connection_ = nullptr;
};

}  // namespace calve
