#include "catalog/sql/postgres.h"

#include <libpq-fe.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>

#include "base/error.h"

namespace calve {
namespace {

using PostgresResult = std::unique_ptr<PGresult, decltype(&PQclear)>;

std::string OnOneLine(std::string_view message) {
  std::vector<std::string> lines;
  for (const std::string& line : Split(message, '\n')) {
    if (!Trim(line).empty()) lines.emplace_back(Trim(line));
  }
  std::string text = Join(lines, " ");
  while (text.ends_with('.') || text.ends_with('?')) text.pop_back();
  return text;
}

// A failed connection has no SQLSTATE. These are refusals that waiting will not cure.
bool IsPostgresRefusal(std::string_view message) {
  return std::ranges::any_of(std::array{"authentication failed", "no password supplied", "does not exist", "pg_hba",
                                        "certificate", "does not support SSL", "permission denied", "invalid "},
                             [&](const char* words) { return message.contains(words); });
}

std::string WithNumberedParameters(std::string_view sql) {
  std::string numbered;
  int count = 0;
  for (const char c : sql) numbered += c == '?' ? Format("${}", ++count) : std::string{c};
  return numbered;
}

class Postgres final : public SqlConnection {
 public:
  explicit Postgres(const PostgresOptions& options) : place_(options.place), timeout_(options.statement_timeout) {
    std::vector<const char*> names;
    std::vector<const char*> values;
    for (const auto& [name, value] : options.keywords) {
      names.push_back(name.c_str());
      values.push_back(value.c_str());
    }
    names.push_back(nullptr);
    values.push_back(nullptr);
    connection_.reset(PQconnectdbParams(names.data(), values.data(), /*expand_dbname=*/0));
    if (PQstatus(get()) != CONNECTION_OK || PQsetnonblocking(get(), 1) != 0) {
      const std::string cause = OnOneLine(PQerrorMessage(get()));
      const bool is_about_tls = cause.contains("certificate") || cause.contains("does not support SSL");
      Fail(IsPostgresRefusal(cause) ? ErrorKind::kIo : ErrorKind::kUnavailable,
           "cannot connect to PostgreSQL at {}: {}{}", place_, cause,
           is_about_tls ? ". The options sslrootcert and sslmode choose what is trusted" : "");
    }
    PQsetNoticeProcessor(get(), [](void* /*context*/, const char* /*notice*/) {}, nullptr);
  }

  bool is_broken() const override { return is_broken_; }

  SqlResult Run(std::string_view sql, const Parameters& parameters) override {
    std::vector<const char*> values;
    for (const std::string& value : parameters) {
      if (value.contains('\0'))
        Fail(ErrorKind::kUsage, "PostgreSQL cannot hold {}, which has a zero byte", Quote(value));
      values.push_back(value.c_str());
    }
    const PostgresResult reply =
        Checked(Await(PQsendQueryParams(get(), WithNumberedParameters(sql).c_str(), static_cast<int>(values.size()),
                                        nullptr, values.data(), nullptr, nullptr, 0)));
    SqlResult result{.matched = ParseInteger(PQcmdTuples(reply.get())).value_or(0)};
    for (int row = 0; row < PQntuples(reply.get()); ++row) {
      Properties& columns = result.rows.emplace_back();
      for (int column = 0; column < PQnfields(reply.get()); ++column) {
        if (PQgetisnull(reply.get(), row, column) != 0) continue;
        columns[ToLower(PQfname(reply.get(), column))] = PQgetvalue(reply.get(), row, column);
      }
    }
    return result;
  }

  void Transact(const std::function<void()>& work) override {
    try {
      // The server gives up on a lock before we give up on the server, and frees our locks if we vanish. Settings that
      // are local to the transaction also work through a pooler.
      Checked(
          Send(Format("BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = {}; "
                      "SET LOCAL idle_in_transaction_session_timeout = {}",
                      timeout_.count() / 2, std::max(timeout_.count(), int64_t{10'000}))));
      work();
    } catch (...) {
      RollBack();
      throw;
    }
    try {
      const PostgresResult reply = Checked(Send("COMMIT"));
      Assert(std::string_view(PQcmdStatus(reply.get())) == "COMMIT", "no error within a transaction is swallowed");
    } catch (const Error& error) {
      Fail(ErrorKind::kOutcomeUnknown, "the catalog failed while committing: {}", error.what());
    }
  }

 private:
  PGconn* get() const { return connection_.get(); }

  PostgresResult Send(const std::string& sql) { return Await(PQsendQuery(get(), sql.c_str())); }

  void RollBack() {
    try {
      if (!is_broken_) Checked(Send("ROLLBACK"));
    } catch (const Error&) {
      is_broken_ = true;  // Closing it rolls back.
    }
  }

  [[noreturn]] void FailBroken(std::string_view cause) {
    is_broken_ = true;
    Fail(ErrorKind::kUnavailable, "lost the connection to PostgreSQL at {}: {}", place_, OnOneLine(cause));
  }

  // The last result of what has just been sent. libpq's blocking calls would wait for a silent server for ever.
  PostgresResult Await(int was_sent) {
    using Steady = std::chrono::steady_clock;
    if (was_sent == 0) FailBroken(PQerrorMessage(get()));
    const Steady::time_point deadline = Steady::now() + timeout_;
    PostgresResult last(nullptr, PQclear);
    while (true) {
      const int unsent = PQflush(get());
      if (unsent < 0) FailBroken(PQerrorMessage(get()));
      while (unsent == 0 && PQisBusy(get()) == 0) {
        PGresult* next = PQgetResult(get());
        if (next == nullptr) return last;
        last.reset(next);
      }
      const int64_t left = std::chrono::ceil<Milliseconds>(deadline - Steady::now()).count();
      if (left <= 0) FailBroken(Format("no answer within {} s", timeout_.count() / 1000));
      pollfd socket{.fd = PQsocket(get()), .events = static_cast<int16_t>(unsent == 0 ? POLLIN : POLLIN | POLLOUT)};
      if (poll(&socket, 1, static_cast<int>(left)) < 0 && errno != EINTR) FailBroken("cannot wait for it");
      if (PQconsumeInput(get()) == 0) FailBroken(PQerrorMessage(get()));
    }
  }

  PostgresResult Checked(PostgresResult reply) {
    const ExecStatusType status = PQresultStatus(reply.get());
    if (status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK) return reply;
    const char* code = PQresultErrorField(reply.get(), PG_DIAG_SQLSTATE);
    const char* cause = PQresultErrorField(reply.get(), PG_DIAG_MESSAGE_PRIMARY);
    if (code == nullptr || cause == nullptr) FailBroken(PQerrorMessage(get()));
    const std::string_view state = code;
    if (PQstatus(get()) != CONNECTION_OK || state.starts_with("08") || state.starts_with("57P") || state == "25P03") {
      FailBroken(cause);
    }
    Fail(KindOf(state), "PostgreSQL at {} refused: {}", place_, cause);
  }

  static ErrorKind KindOf(std::string_view state) {
    // A duplicate key, table or type.
    if (state == "23505" || state == "42P07" || state == "42710") return ErrorKind::kAlreadyExists;
    // A deadlock, a lock not granted in time, or a cancelled statement.
    if (state.starts_with("40") || state == "55P03" || state == "57014") return ErrorKind::kUnavailable;
    // A value that is too long, or in no encoding.
    return state.starts_with("22") ? ErrorKind::kUsage : ErrorKind::kIo;
  }

  std::string place_;
  Milliseconds timeout_;
  std::unique_ptr<PGconn, decltype(&PQfinish)> connection_{nullptr, PQfinish};
  bool is_broken_ = false;
};

}  // namespace

SqlDatabase PostgresDatabase(const PostgresOptions& options) {
  return {
      .product = "PostgreSQL",
      .place = options.place,
      .columns_query = "SELECT attname AS name FROM pg_attribute WHERE attrelid = to_regclass(?) AND NOT attisdropped",
      .connect = [options](bool /*create*/) { return std::make_unique<Postgres>(options); }};
}

}  // namespace calve
