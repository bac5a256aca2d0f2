#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "base/backoff.h"
#include "base/http_client.h"

namespace calve {

struct RegistryOptions {
  HttpOptions http;   // With no URL, there is no registry.
  RetryPolicy retry;  // For an outage.
  std::function<void(bool)> on_reachable;
};

// Waits out an outage for two minutes or, in a stream that follows its source, until `cancelled`.
RetryPolicy RegistryRetryPolicy(bool follow, std::function<bool()> cancelled);

struct RegisteredSchema {
  std::string type;  // AVRO, JSON or PROTOBUF.

  // For Avro, the schemas that it refers to, each after those that it needs, and then itself.
  std::vector<std::string> texts;
};

// Reads schemas from a service with the API of Confluent's schema registry. For one thread at a time.
class RegistryClient {
 public:
  RegistryClient(RegistryOptions options, Runtime runtime);

  // Waits out an outage. The error is kNotFound only if the registry itself says that it has no such schema, and
  // kInvalid only if the schema's references are at fault.
  RegisteredSchema Fetch(uint32_t id);

 private:
  struct Entry {
    std::string type;
    std::string text;
    std::vector<std::string> references;  // As paths.
  };

  Entry Get(const std::string& path);
  Entry Ask(const std::string& path);
  void Gather(const Entry& entry, std::set<std::string>& seen, std::vector<std::string>& texts);

  RegistryOptions options_;
  Runtime runtime_;
  HttpClient http_;
};

}  // namespace calve
