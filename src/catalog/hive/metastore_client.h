#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "base/runtime.h"
#include "catalog/endpoint.h"
#include "catalog/first_contact.h"
#include "catalog/hive/thrift_value.h"

namespace calve {

struct MetastoreOptions {
  std::vector<Endpoint> endpoints;  // Servers of one metastore, tried in turn.
  std::string user;
  std::vector<std::string> groups;
  size_t kept_connections = 2;
  Milliseconds connect_timeout{10'000};
  Milliseconds call_timeout{60'000};
  bool uses_tls = false;
  std::string ca_file;
};

// From a catalog's properties. A wrong one is a kUsage error.
MetastoreOptions MetastoreOptionsOf(const Properties& catalog);

// What a method returned or threw.
struct MetastoreReply {
  // The exception's place in the method's list, from 1; 0 if there is none.
  static constexpr ThriftValue::FieldId kUndeclared = -1;
  ThriftValue::FieldId thrown = 0;
  ThriftValue value;
  std::string message;  // The exception's.
};

// Calls the methods of a Hive Metastore. Thread-safe.
class MetastoreClient {
 public:
  MetastoreClient(MetastoreOptions options, Runtime runtime);
  ~MetastoreClient();
  MetastoreClient(const MetastoreClient&) = delete;
  MetastoreClient& operator=(const MetastoreClient&) = delete;

  const MetastoreOptions& options() const { return options_; }
  const std::string& place() const { return place_; }

  // For a method that may run twice. No answer is kUnavailable.
  MetastoreReply Ask(const std::string& method, const ThriftValue& arguments);

  // For one that must not. No answer is kOutcomeUnknown once the request may have left.
  MetastoreReply Tell(const std::string& method, const ThriftValue& arguments);

  // The reply's value. An exception is kUnavailable if it tells of a passing fault, and otherwise kIo.
  ThriftValue ValueOf(MetastoreReply reply, std::string_view action) const;

 private:
  class Connection;

  std::unique_ptr<Connection> Borrow();
  std::unique_ptr<Connection> ConnectToAny();

  MetastoreOptions options_;
  std::string place_;
  FirstContact contact_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Connection>> idle_;
  std::atomic<size_t> preferred_ = 0;  // The server that last answered.
};

}  // namespace calve
