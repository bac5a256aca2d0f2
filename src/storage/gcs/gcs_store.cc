#include "storage/gcs/gcs_store.h"

#include <utility>

#include "base/json_reader.h"
#include "storage/gcs/google_tokens.h"
#include "storage/remote/batch.h"
#include "storage/remote/over_http.h"

namespace calve {
namespace {

std::string GcsEndpoint(const StorageProperties& properties) {
  // To pass over these would write under another key, or as someone else, than the user asked for.
  for (const char* name : {"gcs.encryption-key", "gcs.decryption-key", "gcs.impersonate.service-account"}) {
    if (properties.contains(name)) Fail(ErrorKind::kUsage, "Calve does not support the property {}", name);
  }
  const std::string host = FirstProperty(properties, {"gcs.service.host"});
  if (host.empty()) return "https://storage.googleapis.com";
  return host.contains("://") ? host : "https://" + host;
}

ObjectInfo DescribedObject(const JsonView& json) {
  const auto text_of = [&](std::string_view name) {
    const JsonView value = json.Get(name);
    return value.is_string() ? std::string(value.String()) : value.Text();
  };
  const std::optional<int64_t> size = ParseInteger(text_of("size"));
  if (!size) json.Get("size").Reject("expected a number");
  return {.key = text_of("name"),
          .size = *size,
          .modified_ms = ParseStoreTime(text_of("updated")),
          .version = text_of("generation")};
}

template <typename Read>
auto ReadGcsAnswer(const HttpResponse& response, const Read& read) {
  try {
    return read(JsonDocument(response.body).root());
  } catch (const Error& error) {
    Fail(ErrorKind::kIo, "the answer is not that of Google Cloud Storage: {}", error.what());
  }
}

class GcsStore final : public ObjectStore {
 public:
  explicit GcsStore(const StoreSettings& settings)
      : bucket_(settings.authority),
        objects_(Format("/storage/v1/b/{}/o", EscapeForUrl(bucket_))),
        user_project_(FirstProperty(settings.properties, {"gcs.user-project"})),
        http_(StoreClient(GcsEndpoint(settings.properties), settings.properties, "gcs")),
        tokens_(settings.properties, settings.runtime) {
    if (FlagProperty(settings.properties, {"gcs.requester-pays"}).value_or(false) && user_project_.empty()) {
      user_project_ = FirstProperty(settings.properties, {"gcs.project-id"});
    }
  }

  StoreTraits traits() const override { return {.parts_in_order = true, .most_deletes = 100}; }

  // To accept gzip is to get an object as it is stored; otherwise one that was uploaded so is unpacked, and whole.
  ObjectBytes Get(const std::string& key, ByteRange range) override {
    HttpResponse response = Send({.path = Format("/download{}?alt=media", PathOf(key)),
                                  .headers = {{"Range", RangeHeader(range)}, {"Accept-Encoding", "gzip"}}});
    if (response.status == 416) return {};
    if (response.status != 200 && response.status != 206) Refuse(response);
    const std::string generation = HeaderOf(response, "x-goog-generation");
    const bool lacks_time = response.headers.emplace("last-modified", "1970-01-01T00:00:00Z").second;
    response.headers["etag"] = generation;
    ObjectBytes answer = BytesFromResponse(std::move(response), range);
    if (lacks_time || generation.empty()) answer.info.reset();  // The caller then asks for them.
    return answer;
  }

  std::optional<ObjectInfo> Head(const std::string& key) override {
    const HttpResponse response = Send({.path = PathOf(key)});
    if (IsMissingObject(response)) return std::nullopt;
    if (response.status != 200) Refuse(response);
    return ReadGcsAnswer(response, DescribedObject);
  }

  ObjectPage List(const std::string& prefix, const std::string& page, int most) override {
    std::string path = Format("{}?delimiter=%2F&maxResults={}&prefix={}", objects_, most, EscapeForUrl(prefix));
    if (!page.empty()) path += "&pageToken=" + EscapeForUrl(page);
    return ReadGcsAnswer(SendToBucket({.path = std::move(path)}), [](const JsonView& json) {
      ObjectPage listed{.next = json.StringOrEmpty("nextPageToken")};
      for (const JsonView& item : json.ItemsOrEmpty("items")) listed.entries.push_back(DescribedObject(item));
      for (const JsonView& folder : json.ItemsOrEmpty("prefixes")) {
        const std::string_view key = folder.String();
        listed.entries.push_back({.key = std::string(key.substr(0, key.rfind('/'))), .is_folder = true});
      }
      return listed;
    });
  }

  bool Put(const std::string& key, std::string_view bytes, PutMode mode) override {
    const bool if_absent = mode == PutMode::kIfAbsent;
    const HttpResponse response = Send({.method = "POST",
                                        .path = UploadPath("media", key) + (if_absent ? "&ifGenerationMatch=0" : ""),
                                        .headers = {{"Content-Type", "application/octet-stream"}},
                                        .body = std::string(bytes)});
    if (if_absent && response.status == 412) return false;
    if (response.status == 404) FailWithoutBucket();
    if (response.status != 200) Refuse(response);
    return true;
  }

  // The id is the query of the session's address, so that the parts go to our endpoint whatever host that names.
  std::string BeginUpload(const std::string& key) override {
    const HttpResponse response = SendToBucket({.method = "POST",
                                                .path = UploadPath("resumable", key),
                                                .headers = {{"Content-Type", "application/json"}},
                                                .body = "{}"});
    const std::string session = HeaderOf(response, "location");
    if (!session.contains('?')) Fail(ErrorKind::kIo, "{} starts no upload", http_->url());
    return session.substr(session.find('?'));
  }

  // The store passes over bytes that it has already, so a part can be sent again.
  std::string PutPart(const std::string& /*key*/, const std::string& upload, const UploadPart& part) override {
    const int64_t end = part.offset + std::ssize(part.bytes);
    const std::string range = Format("bytes {}-{}/{}", part.offset, end - 1, part.is_last ? std::to_string(end) : "*");
    const HttpResponse response =
        Send({.method = "PUT",
              .path = Format("/upload{}{}", objects_, upload),
              .headers = {{"Content-Range", range}, {"Content-Type", "application/octet-stream"}},
              .body = std::string(part.bytes)});
    if (part.is_last && (response.status == 200 || response.status == 201)) {
      const int64_t size = ReadGcsAnswer(response, DescribedObject).size;
      if (size != end) Fail(ErrorKind::kIo, "the store holds {} of its {} bytes", size, end);
      return "";
    }
    if (response.status == 404 || response.status == 410) Fail(ErrorKind::kIo, "the store has dropped the upload");
    if (response.status != 308) Refuse(response);
    if (part.is_last || HeaderOf(response, "range") != Format("bytes=0-{}", end - 1)) {
      Fail(ErrorKind::kUnavailable, "{} took only some of a part", http_->url());
    }
    return "";
  }

  // The last part has done it.
  void FinishUpload(const std::string& /*key*/, const std::string& /*upload*/,
                    std::span<const std::string> /*receipts*/) override {}

  // Whatever the answer, the store drops the session after a week.
  void AbortUpload(const std::string& /*key*/, const std::string& upload) override {
    Send({.method = "DELETE", .path = Format("/upload{}{}", objects_, upload)});
  }

  // If a batch fails in any way, single requests either work or tell why not.
  void Delete(std::span<const std::string> keys) override {
    if (keys.size() > 1 && DeleteInBatch(keys)) return;
    for (const std::string& key : keys) {
      const HttpResponse response = Send({.method = "DELETE", .path = PathOf(key)});
      if (response.status / 100 != 2 && !IsMissingObject(response)) Refuse(response);
    }
  }

 private:
  static bool IsMissingObject(const HttpResponse& response) {
    return response.status == 404 && !response.body.contains("specified bucket does not exist");
  }

  std::string PathOf(const std::string& key) const { return Format("{}/{}", objects_, EscapeForUrl(key)); }

  std::string UploadPath(std::string_view type, const std::string& key) const {
    return Format("/upload{}?uploadType={}&name={}", objects_, type, EscapeForUrl(key));
  }

  HttpResponse Send(HttpRequest request) {
    if (const std::string token = tokens_.Get(); !token.empty()) request.headers["Authorization"] = "Bearer " + token;
    if (!user_project_.empty()) request.headers["x-goog-user-project"] = user_project_;
    return http_->Send(request);
  }

  // For a request that names no object that could be missing.
  HttpResponse SendToBucket(HttpRequest request) {
    HttpResponse response = Send(std::move(request));
    if (response.status == 404) FailWithoutBucket();
    if (response.status != 200) Refuse(response);
    return response;
  }

  bool DeleteInBatch(std::span<const std::string> keys) {
    std::vector<HttpRequest> parts;
    parts.reserve(keys.size());
    for (const std::string& key : keys) parts.push_back({.method = "DELETE", .path = PathOf(key)});
    return AllWereDeleted(Send({.method = "POST",
                                .path = "/batch/storage/v1",
                                .headers = {{"Content-Type", kBatchContentType}},
                                .body = BatchBody(parts)}),
                          keys.size());
  }

  [[noreturn]] void FailWithoutBucket() const {
    Fail(ErrorKind::kIo, "{} has no bucket {}", http_->url(), Quote(bucket_));
  }

  [[noreturn]] void Refuse(const HttpResponse& response) const {
    if (response.status == 404 && !IsMissingObject(response)) FailWithoutBucket();
    std::string message;
    try {
      message = JsonDocument(response.body).root().Get("error").StringOrEmpty("message");
    } catch (const Error&) {
      message.clear();  // A download's error is plain text, and a proxy's anything.
    }
    FailWithStatus(*http_, response.status, message);
  }

  std::string bucket_;
  std::string objects_;  // The path of the bucket's objects.
  std::string user_project_;
  std::shared_ptr<HttpClient> http_;
  GoogleTokens tokens_;
};

}  // namespace

std::unique_ptr<ObjectStore> OpenGcsStore(const StoreSettings& settings) {
  return std::make_unique<GcsStore>(settings);
}

}  // namespace calve
