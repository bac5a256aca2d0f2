#include "catalog/sql/mysql.h"

#include <mariadb/errmsg.h>
#include <mariadb/mysql.h>
#include <mariadb/mysqld_error.h>

#include <algorithm>
#include <chrono>
#include <mutex>

#include "base/error.h"

namespace calve {
namespace {

// MySQL's own, which MariaDB's headers lack.
constexpr unsigned kMysqlClientIdleTooLong = 4031;

unsigned WholeSeconds(Milliseconds time) {
  return static_cast<unsigned>(std::max<int64_t>(1, std::chrono::ceil<std::chrono::seconds>(time).count()));
}

bool IsMysqlClientError(unsigned code) { return code >= CR_MIN_ERROR && code <= CR_MAX_ERROR; }

bool IsMysqlOutage(unsigned code, std::string_view cause) {
  if (code == CR_SSL_CONNECTION_ERROR) return !cause.contains("ertificate") && !cause.contains("not support");
  return code == CR_CONNECTION_ERROR || code == CR_CONN_HOST_ERROR || code == CR_UNKNOWN_HOST ||
         code == CR_SERVER_GONE_ERROR || code == CR_SERVER_LOST || code == ER_CON_COUNT_ERROR ||
         code == ER_SERVER_SHUTDOWN || code == CR_ERR_NET_READ || code == CR_ERR_NET_WRITE;
}

class Mysql final : public SqlConnection {
 public:
  explicit Mysql(const MysqlOptions& options) : place_(options.place) {
    static std::once_flag once;
    std::call_once(once, [] { mysql_server_init(0, nullptr, nullptr); });
    for (size_t index = 0; !Connect(options, options.endpoints[index]); ++index) {
      const unsigned code = mysql_errno(get());
      const std::string_view cause = mysql_error(get());
      const bool is_outage = IsMysqlOutage(code, cause);
      if (is_outage && index + 1 < options.endpoints.size()) continue;
      Fail(is_outage ? ErrorKind::kUnavailable : ErrorKind::kIo, "cannot connect to MySQL at {}: {}{}", place_, cause,
           code == CR_SSL_CONNECTION_ERROR ? ". The options ssl_ca and sslMode choose what is trusted" : "");
    }
    if (options.tls >= MysqlTls::kRequired && mysql_get_ssl_cipher(get()) == nullptr) {
      Fail(ErrorKind::kIo, "MySQL at {} offers no TLS. Set the option sslMode to DISABLED to do without", place_);
    }
    // Without the strict mode a long location would be cut short in silence. The server gives up on a lock before we
    // give up on the server, and frees our locks if we vanish.
    const unsigned timeout = WholeSeconds(options.statement_timeout);
    Send(
        Format("SET SESSION autocommit = 1, sql_mode = 'STRICT_ALL_TABLES', completion_type = 0, "
               "innodb_lock_wait_timeout = {0}, lock_wait_timeout = {0}, wait_timeout = {1}",
               (timeout + 1) / 2, std::max(timeout, 10U)));
  }

  bool is_broken() const override { return is_broken_; }

  SqlResult Run(std::string_view sql, const Parameters& parameters) override {
    const std::unique_ptr<MYSQL_STMT, decltype(&mysql_stmt_close)> owner(mysql_stmt_init(get()), mysql_stmt_close);
    MYSQL_STMT* statement = owner.get();
    if (statement == nullptr) FailWith(mysql_errno(get()), mysql_error(get()));
    Parameters values = parameters;
    std::vector<MYSQL_BIND> binds(values.size());
    for (size_t index = 0; index < values.size(); ++index) {
      binds[index].buffer_type = MYSQL_TYPE_STRING;
      binds[index].buffer = values[index].data();
      binds[index].buffer_length = values[index].size();
    }
    Check(statement, mysql_stmt_prepare(statement, sql.data(), sql.size()) == 0);
    Assert(mysql_stmt_param_count(statement) == binds.size(), "a statement is given all its parameters");
    Check(statement, binds.empty() || mysql_stmt_bind_param(statement, binds.data()) == 0);
    Check(statement, mysql_stmt_execute(statement) == 0);
    if (mysql_stmt_field_count(statement) > 0) return {.rows = RowsOf(statement)};
    return {.matched = static_cast<int64_t>(mysql_stmt_affected_rows(statement))};
  }

  void Transact(const std::function<void()>& work) override {
    Send("START TRANSACTION");
    try {
      work();
    } catch (...) {
      if (!is_broken_ && mysql_rollback(get()) != 0) is_broken_ = true;  // Closing it rolls back.
      throw;
    }
    if (mysql_commit(get()) == 0) return;
    is_broken_ = true;
    Fail(ErrorKind::kOutcomeUnknown, "MySQL at {} failed while committing: {}", place_, mysql_error(get()));
  }

 private:
  MYSQL* get() const { return connection_.get(); }

  bool Connect(const MysqlOptions& options, const Endpoint& endpoint) {
    connection_.reset(mysql_init(nullptr));
    const auto set_number = [&](mysql_option option, unsigned value) { mysql_options(get(), option, &value); };
    const auto set_flag = [&](mysql_option option, bool on) {
      const my_bool value = on ? 1 : 0;
      mysql_options(get(), option, &value);
    };
    const auto set_text = [&](mysql_option option, const std::string& value) {
      if (!value.empty()) mysql_options(get(), option, value.c_str());
    };
    set_number(MYSQL_OPT_PROTOCOL, options.unix_socket.empty() ? MYSQL_PROTOCOL_TCP : MYSQL_PROTOCOL_SOCKET);
    set_number(MYSQL_OPT_CONNECT_TIMEOUT, WholeSeconds(options.connect_timeout));
    set_number(MYSQL_OPT_READ_TIMEOUT, WholeSeconds(options.statement_timeout));
    set_number(MYSQL_OPT_WRITE_TIMEOUT, WholeSeconds(options.statement_timeout));
    set_number(MYSQL_OPT_LOCAL_INFILE, 0);
    set_text(MYSQL_SET_CHARSET_NAME, "utf8mb4");
    set_flag(MYSQL_OPT_SSL_VERIFY_SERVER_CERT, options.tls == MysqlTls::kVerified);
    set_flag(MYSQL_OPT_SSL_ENFORCE, options.tls != MysqlTls::kDisabled);
    if (options.tls == MysqlTls::kVerified) set_text(MYSQL_OPT_SSL_CA, options.ca_file);
    if (options.tls != MysqlTls::kDisabled) {
      set_text(MYSQL_OPT_SSL_CERT, options.certificate_file);
      set_text(MYSQL_OPT_SSL_KEY, options.key_file);
    }
    return mysql_real_connect(get(), endpoint.host.c_str(), options.user.c_str(), options.password.c_str(),
                              options.database.c_str(), static_cast<unsigned>(endpoint.port),
                              options.unix_socket.empty() ? nullptr : options.unix_socket.c_str(),
                              CLIENT_FOUND_ROWS) != nullptr;
  }

  void Send(const std::string& sql) {
    if (mysql_real_query(get(), sql.data(), sql.size()) != 0) FailWith(mysql_errno(get()), mysql_error(get()));
  }

  std::vector<Properties> RowsOf(MYSQL_STMT* statement) {
    Check(statement, mysql_stmt_store_result(statement) == 0);
    const std::unique_ptr<MYSQL_RES, decltype(&mysql_free_result)> columns(mysql_stmt_result_metadata(statement),
                                                                           mysql_free_result);
    Check(statement, columns != nullptr);
    // With no buffers, a fetch tells only each value's length.
    const unsigned count = mysql_stmt_field_count(statement);
    std::vector<MYSQL_BIND> binds(count);
    std::vector<size_t> lengths(count);
    std::vector<my_bool> nulls(count);
    for (unsigned column = 0; column < count; ++column) {
      binds[column].buffer_type = MYSQL_TYPE_STRING;
      binds[column].length = &lengths[column];
      binds[column].is_null = &nulls[column];
    }
    Check(statement, mysql_stmt_bind_result(statement, binds.data()) == 0);
    std::vector<Properties> rows;
    for (int status = mysql_stmt_fetch(statement); status != MYSQL_NO_DATA; status = mysql_stmt_fetch(statement)) {
      Check(statement, status == 0 || status == MYSQL_DATA_TRUNCATED);
      Properties& row = rows.emplace_back();
      for (unsigned column = 0; column < count; ++column) {
        if (nulls[column] != 0) continue;
        std::string& value = row[ToLower(mysql_fetch_field_direct(columns.get(), column)->name)];
        value.resize(lengths[column]);
        MYSQL_BIND bind = binds[column];
        bind.buffer = value.data();
        bind.buffer_length = value.size();
        Check(statement, value.empty() || mysql_stmt_fetch_column(statement, &bind, column, 0) == 0);
      }
    }
    return rows;
  }

  void Check(MYSQL_STMT* statement, bool succeeded) {
    if (!succeeded) FailWith(mysql_stmt_errno(statement), mysql_stmt_error(statement));
  }

  [[noreturn]] void FailWith(unsigned code, std::string_view cause) {
    if (IsMysqlClientError(code) || IsMysqlOutage(code, cause) || code == kMysqlClientIdleTooLong ||
        code == ER_CONNECTION_KILLED) {
      is_broken_ = true;
      Fail(ErrorKind::kUnavailable, "lost the connection to MySQL at {}: {}", place_, cause);
    }
    Fail(KindOf(code), "MySQL at {} refused: {}", place_, cause);
  }

  static ErrorKind KindOf(unsigned code) {
    switch (code) {
      case ER_DUP_ENTRY:
        return ErrorKind::kAlreadyExists;
      case ER_LOCK_WAIT_TIMEOUT:
      case ER_LOCK_DEADLOCK:
      case ER_QUERY_INTERRUPTED:
        return ErrorKind::kUnavailable;
      case ER_DATA_TOO_LONG:
      case ER_TRUNCATED_WRONG_VALUE_FOR_FIELD:
        return ErrorKind::kUsage;
      default:
        return ErrorKind::kIo;
    }
  }

  std::string place_;
  std::unique_ptr<MYSQL, decltype(&mysql_close)> connection_{nullptr, mysql_close};
  bool is_broken_ = false;
};

}  // namespace

SqlDatabase MysqlDatabase(const MysqlOptions& options) {
  return {.product = "MySQL",
          .place = options.place,
          .columns_query =
              "SELECT column_name AS name FROM information_schema.columns "
              "WHERE table_schema = DATABASE() AND table_name = ?",
          .table_options = " ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin",
          .folds_text = true,
          .connect = [options](bool /*create*/) { return std::make_unique<Mysql>(options); }};
}

}  // namespace calve
