#include "storage/azure/azure_store.h"

#include <algorithm>
#include <utility>

#include "base/base64.h"
#include "storage/azure/blob_client.h"
#include "storage/remote/batch.h"
#include "storage/remote/over_http.h"
#include "storage/remote/xml.h"

// A folder is a blob with the metadata hdi_isfolder. That is how the Blob service shows and makes the directories of
// a hierarchical namespace, and how Hadoop marks folders without one.
namespace calve {
namespace {

constexpr const char* kFolderHeader = "x-ms-meta-hdi_isfolder";

ObjectInfo ListedBlob(const XmlElement& blob) {
  const XmlElement* facts = blob.Find("Properties");
  const std::optional<int64_t> size = facts != nullptr ? ParseInteger(facts->TextOf("Content-Length")) : std::nullopt;
  if (!size) Fail(ErrorKind::kIo, "the store lists {} without a size", Quote(blob.TextOf("Name")));
  const XmlElement* metadata = blob.Find("Metadata");
  return {.key = blob.TextOf("Name"),
          .size = *size,
          .modified_ms = ParseStoreTime(facts->TextOf("Last-Modified")),
          .version = WithoutQuotes(facts->TextOf("Etag")),
          .is_folder = metadata != nullptr && std::ranges::any_of(metadata->children, [](const XmlElement& entry) {
                         return ToLower(entry.name) == "hdi_isfolder" && ToLower(entry.text) == "true";
                       })};
}

class AzureStore final : public ObjectStore {
 public:
  explicit AzureStore(const StoreSettings& settings) : client_(settings), random_(settings.runtime.random) {}

  // A SAS for one directory, as catalogs hand out, allows no batch.
  StoreTraits traits() const override {
    return {.has_folders = true, .most_deletes = client_.account().sas.empty() ? 256U : 1U};
  }

  ObjectBytes Get(const std::string& key, ByteRange range) override {
    HttpResponse response = client_.Send({.key = key, .headers = {{"x-ms-range", RangeHeader(range)}}});
    if (response.status != 200 && response.status != 206 && response.status != 416) client_.Refuse(response);
    if (IsFolder(response)) Fail(ErrorKind::kIo, "it is a folder");
    return BytesFromResponse(std::move(response), range);
  }

  // Without a hierarchical namespace, a folder may be no more than the prefix of other blobs.
  std::optional<ObjectInfo> Head(const std::string& key) override {
    const bool names_folder = key.empty() || key.ends_with('/');
    std::optional<ObjectInfo> info;
    if (!key.empty()) info = HeadBlob(names_folder ? key.substr(0, key.size() - 1) : key);
    if (info && (info->is_folder || !names_folder)) return info;
    const ObjectPage page = List(JoinLocation(key, ""), "", 1);
    if (page.entries.empty() && page.next.empty() && !key.empty()) return std::nullopt;
    return ObjectInfo{.is_folder = true};
  }

  ObjectPage List(const std::string& prefix, const std::string& page, int most) override {
    BlobRequest request{.query = {{"restype", "container"},
                                  {"comp", "list"},
                                  {"delimiter", "/"},
                                  {"include", "metadata"},
                                  {"maxresults", std::to_string(most)}}};
    if (!prefix.empty()) request.query["prefix"] = prefix;
    if (!page.empty()) request.query["marker"] = page;
    const std::optional<XmlElement> root = ParseXml(Expect(200, std::move(request)).body);
    const XmlElement* blobs = root ? root->Find("Blobs") : nullptr;
    if (blobs == nullptr) Fail(ErrorKind::kIo, "the answer is no list of blobs. Is the endpoint that of a store?");
    ObjectPage listed{.next = root->TextOf("NextMarker")};
    for (const XmlElement& entry : blobs->children) {
      if (entry.name == "Blob") listed.entries.push_back(ListedBlob(entry));
      if (entry.name != "BlobPrefix") continue;
      std::string key = entry.TextOf("Name");
      if (key.ends_with('/')) key.pop_back();
      listed.entries.push_back({.key = std::move(key), .is_folder = true});
    }
    return listed;
  }

  bool Put(const std::string& key, std::string_view bytes, PutMode mode) override {
    return PutBlob({.key = key, .body = std::string(bytes)}, mode == PutMode::kIfAbsent);
  }

  std::string BeginUpload(const std::string& /*key*/) override { return random_->Uuid(); }

  std::string PutPart(const std::string& key, const std::string& upload, const UploadPart& part) override {
    std::string id = EncodeBase64(Format("{}{:06}", upload, part.number));  // All must have one length.
    Expect(
        201,
        {.method = "PUT", .key = key, .query = {{"comp", "block"}, {"blockid", id}}, .body = std::string(part.bytes)});
    return id;
  }

  void FinishUpload(const std::string& key, const std::string& /*upload*/,
                    std::span<const std::string> receipts) override {
    std::string list = R"(<?xml version="1.0" encoding="utf-8"?><BlockList>)";
    for (const std::string& id : receipts) list += Format("<Latest>{}</Latest>", id);
    Expect(201, {.method = "PUT",
                 .key = key,
                 .query = {{"comp", "blocklist"}},
                 .headers = {{"content-type", "application/xml"}},
                 .body = list + "</BlockList>"});
  }

  // Azure has no such call. It drops uncommitted blocks after a week.
  void AbortUpload(const std::string& /*key*/, const std::string& /*upload*/) override {}

  // If a batch fails in any way, single requests either work or tell why not.
  void Delete(std::span<const std::string> keys) override {
    if (keys.size() > 1 && DeleteInBatch(keys)) return;
    for (const std::string& key : keys) {
      const HttpResponse response = client_.Send({.method = "DELETE", .key = key});
      if (response.status != 202 && !IsMissingBlob(response)) client_.Refuse(response);
    }
  }

  void CreateFolder(const std::string& prefix) override {
    PutBlob({.key = prefix.substr(0, prefix.size() - 1), .headers = {{kFolderHeader, "true"}}}, /*if_absent=*/true);
  }

  void DeleteFolder(const std::string& prefix) override {
    const ObjectPage page = List(prefix, "", 2);
    if (std::ranges::any_of(page.entries, [&](const ObjectInfo& entry) { return entry.key != prefix; })) return;
    for (const std::string& key : {prefix.substr(0, prefix.size() - 1), prefix}) {
      const std::optional<ObjectInfo> info = HeadBlob(key);
      if (!info || (!info->is_folder && key != prefix)) continue;
      const HttpResponse response = client_.Send({.method = "DELETE", .key = key});
      const bool holds_something = response.status == 409;
      if (response.status != 202 && !holds_something && !IsMissingBlob(response)) client_.Refuse(response);
    }
  }

 private:
  static bool IsFolder(const HttpResponse& response) { return ToLower(HeaderOf(response, kFolderHeader)) == "true"; }

  static bool IsMissingBlob(const HttpResponse& response) {
    const std::string code = HeaderOf(response, "x-ms-error-code");
    return response.status == 404 && !code.empty() && code != "ContainerNotFound";
  }

  std::optional<ObjectInfo> HeadBlob(const std::string& key) {
    const HttpResponse response = client_.Send({.method = "HEAD", .key = key});
    if (IsMissingBlob(response)) return std::nullopt;
    if (response.status != 200) client_.Refuse(response);
    ObjectInfo info = InfoFromHeaders(response);
    info.is_folder = IsFolder(response);
    return info;
  }

  HttpResponse Expect(int status, BlobRequest request) {
    HttpResponse response = client_.Send(std::move(request));
    if (response.status != status) client_.Refuse(response);
    return response;
  }

  bool PutBlob(BlobRequest request, bool if_absent) {
    request.method = "PUT";
    request.headers["x-ms-blob-type"] = "BlockBlob";
    if (if_absent) request.headers["if-none-match"] = "*";
    const HttpResponse response = client_.Send(std::move(request));
    const std::string code = HeaderOf(response, "x-ms-error-code");
    if (if_absent && (code == "BlobAlreadyExists" || code == "PathAlreadyExists" || code == "ConditionNotMet")) {
      return false;
    }
    if (response.status != 201) client_.Refuse(response);
    return true;
  }

  bool DeleteInBatch(std::span<const std::string> keys) {
    std::vector<HttpRequest> parts;
    parts.reserve(keys.size());
    for (const std::string& key : keys) parts.push_back(client_.PartOfBatch({.method = "DELETE", .key = key}));
    return AllWereDeleted(client_.Send({.method = "POST",
                                        .query = {{"restype", "container"}, {"comp", "batch"}},
                                        .headers = {{"content-type", kBatchContentType}},
                                        .body = BatchBody(parts)}),
                          keys.size());
  }

  BlobClient client_;
  std::shared_ptr<Random> random_;
};

}  // namespace

std::unique_ptr<ObjectStore> OpenAzureStore(const StoreSettings& settings) {
  return std::make_unique<AzureStore>(settings);
}

}  // namespace calve
