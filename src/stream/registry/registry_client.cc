#include "stream/registry/registry_client.h"

#include <limits>
#include <optional>
#include <utility>

#include "base/error.h"
#include "base/json_reader.h"
#include "base/log.h"

namespace calve {
namespace {

constexpr size_t kMostReferences = 1000;

// A wrong path or a proxy gives 404 too, and must not turn every message into a bad record.
bool SaysNoSuchSchema(const HttpResponse& response) {
  constexpr int32_t kNoSubject = 40401;
  constexpr int32_t kNoSchema = 40403;
  try {
    const std::optional<int32_t> code = JsonDocument(response.body).root().FindInt("error_code");
    return response.status == 404 && code >= kNoSubject && code <= kNoSchema;
  } catch (const Error&) {
    return false;
  }
}

void CheckRegistryStatus(const HttpResponse& response, const std::string& url, const std::string& path) {
  const int status = response.status;
  if (status == 200) return;
  if (SaysNoSuchSchema(response)) Fail(ErrorKind::kNotFound, "the schema registry at {} has no {}", url, path);
  if (status >= 500 || status == 408 || status == 429) Fail(ErrorKind::kUnavailable, "{} answers {}", url, status);
  Fail(ErrorKind::kIo, "the schema registry at {} answers {} for {}. Check {}", url, status, path,
       status == 401 || status == 403 ? "--schema-registry-auth" : "the URL in --schema-registry");
}

}  // namespace

RetryPolicy RegistryRetryPolicy(bool follow, std::function<bool()> cancelled) {
  return {.retries = std::numeric_limits<int64_t>::max(),
          .max_wait = Milliseconds(5'000),
          .total_timeout = follow ? Milliseconds::max() : Milliseconds(120'000),
          .cancelled = std::move(cancelled)};
}

RegistryClient::RegistryClient(RegistryOptions options, Runtime runtime)
    : options_(std::move(options)), runtime_(std::move(runtime)), http_(options_.http) {}

RegistryClient::Entry RegistryClient::Ask(const std::string& path) {
  const HttpResponse response =
      http_.Send({.path = path,
                  .headers = {{"Accept", "application/vnd.schemaregistry.v1+json, application/json"}},
                  .cancelled = options_.retry.cancelled});
  CheckRegistryStatus(response, http_.url(), path);
  try {
    const JsonDocument document(response.body);
    const JsonView json = document.root();
    Entry entry{.type = json.StringOrEmpty("schemaType"), .text = std::string(json.Get("schema").String())};
    if (entry.type.empty()) entry.type = "AVRO";
    for (const JsonView& reference : json.ItemsOrEmpty("references")) {
      // Old messages outlive the deletion of their schemas.
      entry.references.push_back(Format("/subjects/{}/versions/{}?deleted=true",
                                        EscapeForUrl(reference.Get("subject").String()),
                                        reference.Get("version").Int()));
    }
    return entry;
  } catch (const Error& error) {
    Fail(ErrorKind::kIo, "{} does not answer as a schema registry does: {}. Check the URL in --schema-registry",
         http_.url(), error.what());
  }
}

RegistryClient::Entry RegistryClient::Get(const std::string& path) {
  const auto report = [&](bool reachable) {
    if (options_.on_reachable) options_.on_reachable(reachable);
  };
  Backoff backoff(options_.retry, runtime_);
  for (bool has_failed = false;; has_failed = true) {
    try {
      Entry entry = Ask(path);
      if (has_failed) {
        Log(LogLevel::kNotice, "the schema registry answers again");
        report(true);
      }
      return entry;
    } catch (const Error& error) {
      const bool is_outage = error.kind() == ErrorKind::kUnavailable;
      if (is_outage || has_failed) report(!is_outage);
      if (!is_outage) throw;
      if (!has_failed) Log(LogLevel::kWarning, Format("waiting for the schema registry: {}", error.what()));
      if (backoff.Wait()) continue;
      Fail(ErrorKind::kUnavailable,
           "gave up waiting for the schema registry: {}. The same command goes on from the last commit", error.what());
    }
  }
}

void RegistryClient::Gather(const Entry& entry, std::set<std::string>& seen, std::vector<std::string>& texts) {
  for (const std::string& path : entry.references) {
    if (!seen.insert(path).second) continue;
    if (seen.size() > kMostReferences) Fail(ErrorKind::kInvalid, "it refers to over {} others", kMostReferences);
    Gather(Get(path), seen, texts);
  }
  texts.push_back(entry.text);
}

RegisteredSchema RegistryClient::Fetch(uint32_t id) {
  const Entry entry = Get(Format("/schemas/ids/{}", id));
  RegisteredSchema schema{.type = entry.type};
  std::set<std::string> seen;
  if (entry.type == "AVRO") Gather(entry, seen, schema.texts);
  return schema;
}

}  // namespace calve
