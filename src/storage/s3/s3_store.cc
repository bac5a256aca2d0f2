#include "storage/s3/s3_store.h"

#include <algorithm>
#include <utility>

#include "base/base64.h"
#include "storage/remote/over_http.h"
#include "storage/remote/xml.h"
#include "storage/s3/s3_client.h"

namespace calve {
namespace {

// The headers for server-side encryption and the like.
struct ObjectOptions {
  HttpHeaders on_create;
  HttpHeaders on_access;  // A key of the customer's goes with every request for the object's bytes.
};

HttpHeaders CustomerKeyHeaders(const std::string& key) {
  constexpr size_t kKeyBytes = 32;
  const std::string raw = DecodeBase64(key).value_or("");
  if (raw.size() != kKeyBytes || !key.ends_with('=')) {
    Fail(ErrorKind::kUsage, "with s3.sse.type custom, s3.sse.key must be a key of 256 bits in base 64");
  }
  return {{"x-amz-server-side-encryption-customer-algorithm", "AES256"},
          {"x-amz-server-side-encryption-customer-key", key},
          {"x-amz-server-side-encryption-customer-key-md5", Md5Of(raw)}};
}

ObjectOptions ObjectOptionsFrom(const StorageProperties& properties) {
  ObjectOptions options;
  const auto add = [&](const char* header, std::string value) {
    if (!value.empty()) options.on_create[header] = std::move(value);
  };
  const std::string type = ToLower(FirstProperty(properties, {"s3.sse.type"}));
  const std::string key = FirstProperty(properties, {"s3.sse.key"});
  if (type == "custom") {
    options.on_create = options.on_access = CustomerKeyHeaders(key);
  } else if (type == "kms" || type == "dsse-kms") {
    add("x-amz-server-side-encryption", type == "kms" ? "aws:kms" : "aws:kms:dsse");
    add("x-amz-server-side-encryption-aws-kms-key-id", key);
  } else if (type == "s3") {
    add("x-amz-server-side-encryption", "AES256");
  } else if (!type.empty() && type != "none") {
    Fail(ErrorKind::kUsage, "s3.sse.type must be none, s3, kms, dsse-kms or custom, not {}", Quote(type));
  }
  add("x-amz-acl", FirstProperty(properties, {"s3.acl"}));
  add("x-amz-storage-class", FirstProperty(properties, {"s3.write.storage-class"}));
  return options;
}

int64_t S3PartBytes(const StorageProperties& properties) {
  constexpr int64_t kMebibyte = int64_t{1} << 20;
  constexpr std::string_view kName = "s3.multipart.part-size-bytes";
  const auto bytes = static_cast<int64_t>(NumberProperty(properties, kName).value_or(8.0 * kMebibyte));
  if (bytes < 5 * kMebibyte || bytes > 1024 * kMebibyte)
    Fail(ErrorKind::kUsage, "{} must be from 5 MiB to 1 GiB", kName);
  return bytes / kMebibyte * kMebibyte;
}

// Bytes must not pass for stored because some other server answers every request with 200.
std::string ReceiptOf(const HttpResponse& response) {
  std::string etag = HeaderOf(response, "etag");
  if (etag.empty()) Fail(ErrorKind::kIo, "the server gives no ETag for an upload, as S3 does. Check s3.endpoint");
  return etag;
}

class S3Store final : public ObjectStore {
 public:
  explicit S3Store(const StoreSettings& settings)
      : client_(settings),
        options_(ObjectOptionsFrom(settings.properties)),
        part_bytes_(S3PartBytes(settings.properties)) {}

  StoreTraits traits() const override { return {.part_bytes = part_bytes_, .most_deletes = 1000}; }

  ObjectBytes Get(const std::string& key, ByteRange range) override {
    if (key.empty()) Fail(ErrorKind::kInvalid, "it is a bucket, not a file");
    HttpRequest request{.path = PathOf(key), .headers = options_.on_access};
    request.headers["Range"] = RangeHeader(range);
    return BytesFromResponse(client_.Send(std::move(request), {416}), range);
  }

  std::optional<ObjectInfo> Head(const std::string& key) override {
    const HttpResponse response =
        client_.Send({.method = "HEAD", .path = PathOf(key), .headers = options_.on_access}, {404});
    if (response.status == 404) return std::nullopt;
    return InfoFromHeaders(response);
  }

  ObjectPage List(const std::string& prefix, const std::string& page, int most) override {
    std::string path =
        Format("/?list-type=2&delimiter=%2F&encoding-type=url&max-keys={}&prefix={}", most, EscapeForUrl(prefix));
    if (!page.empty()) path += "&continuation-token=" + EscapeForUrl(page);
    const XmlElement result = Call({.path = std::move(path)}, "ListBucketResult");
    const bool is_encoded = result.TextOf("EncodingType") == "url";
    const auto key_in = [&](const XmlElement& entry, std::string_view name) {
      return is_encoded ? DecodePercents(entry.TextOf(name), /*plus_is_space=*/true) : entry.TextOf(name);
    };
    ObjectPage found;
    for (const XmlElement& entry : result.children) {
      if (entry.name == "CommonPrefixes") {
        std::string key = key_in(entry, "Prefix");
        if (key.ends_with('/')) key.pop_back();
        found.entries.push_back({.key = std::move(key), .is_folder = true});
      } else if (entry.name == "Contents") {
        found.entries.push_back({.key = key_in(entry, "Key"),
                                 .size = ParseInteger(entry.TextOf("Size")).value_or(0),
                                 .modified_ms = ParseStoreTime(entry.TextOf("LastModified")),
                                 .version = WithoutQuotes(entry.TextOf("ETag"))});
      }
    }
    if (result.TextOf("IsTruncated") != "true") return found;
    found.next = result.TextOf("NextContinuationToken");
    if (found.next.empty())
      Fail(ErrorKind::kIo, "the store gives no way to the next page. It must offer ListObjectsV2");
    return found;
  }

  bool Put(const std::string& key, std::string_view bytes, PutMode mode) override {
    HttpRequest request{
        .method = "PUT", .path = PathOf(key), .headers = options_.on_create, .body = std::string(bytes)};
    if (mode != PutMode::kIfAbsent) {
      ReceiptOf(client_.Send(std::move(request)));
      return true;
    }
    if (client_.is_oss()) {
      request.headers["x-oss-forbid-overwrite"] = "true";
    } else {
      request.headers["If-None-Match"] = "*";
    }
    const HttpResponse response = client_.Send(std::move(request), {409, 412});
    if (response.status == 409 && S3ErrorCode(response) != "FileAlreadyExists") client_.FailFor(response);
    return response.status / 100 == 2 && !ReceiptOf(response).empty();
  }

  std::string BeginUpload(const std::string& key) override {
    return Call({.method = "POST", .path = PathOf(key) + "?uploads=", .headers = options_.on_create},
                "InitiateMultipartUploadResult")
        .TextOf("UploadId");
  }

  std::string PutPart(const std::string& key, const std::string& upload, const UploadPart& part) override {
    return ReceiptOf(client_.Send({.method = "PUT",
                                   .path = Format("{}&partNumber={}", PathOf(key, upload), part.number),
                                   .headers = options_.on_access,
                                   .body = std::string(part.bytes)}));
  }

  void FinishUpload(const std::string& key, const std::string& upload, std::span<const std::string> receipts) override {
    std::string parts;
    for (size_t index = 0; index < receipts.size(); ++index) {
      parts +=
          Format("<Part><PartNumber>{}</PartNumber><ETag>{}</ETag></Part>", index + 1, EscapeForXml(receipts[index]));
    }
    Call({.method = "POST",
          .path = PathOf(key, upload),
          .headers = options_.on_access,
          .body = Format("<CompleteMultipartUpload>{}</CompleteMultipartUpload>", parts)},
         "CompleteMultipartUploadResult");
  }

  void AbortUpload(const std::string& key, const std::string& upload) override {
    client_.Send({.method = "DELETE", .path = PathOf(key, upload)}, {404});
  }

  void Delete(std::span<const std::string> keys) override {
    std::string objects;
    for (const std::string& key : keys) {
      if (key.empty()) Fail(ErrorKind::kInvalid, "it is a bucket, not a file");
      // XML cannot hold every key.
      if (keys.size() == 1 || std::ranges::any_of(key, [](unsigned char byte) { return byte < ' '; })) {
        client_.Send({.method = "DELETE", .path = PathOf(key)}, {404});
      } else {
        objects += Format("<Object><Key>{}</Key></Object>", EscapeForXml(key));
      }
    }
    if (objects.empty()) return;
    const XmlElement result =
        Call({.method = "POST", .path = "/?delete=", .body = Format("<Delete><Quiet>true</Quiet>{}</Delete>", objects)},
             "DeleteResult", true);
    for (const XmlElement& entry : result.children) {
      const std::string code = entry.TextOf("Code");
      if (entry.name != "Error" || code == "NoSuchKey") continue;
      Fail(code == "InternalError" || code == "SlowDown" ? ErrorKind::kUnavailable : ErrorKind::kIo,
           "the store answers {} for {}", Quote(code), Quote(entry.TextOf("Key")));
    }
  }

 private:
  static std::string PathOf(const std::string& key) { return "/" + EscapeKey(key); }
  static std::string PathOf(const std::string& key, const std::string& upload) {
    return Format("{}?uploadId={}", PathOf(key), EscapeForUrl(upload));
  }

  // For an answer in XML, which may tell of a failure under the status 200.
  XmlElement Call(HttpRequest request, std::string_view root, bool may_be_empty = false) {
    if (!request.body.empty()) request.headers["Content-Type"] = "application/xml";
    const HttpResponse response = client_.Send(std::move(request));
    if (may_be_empty && response.body.empty()) return {};
    std::optional<XmlElement> answer = ParseXml(response.body);
    if (answer && answer->name == root) return *std::move(answer);
    if (answer && answer->name == "Error") client_.FailFor(response);
    Fail(ErrorKind::kIo, "the server does not answer as S3 does. Check s3.endpoint");
  }

  S3Client client_;
  ObjectOptions options_;
  int64_t part_bytes_;
};

}  // namespace

std::unique_ptr<ObjectStore> OpenS3Store(const StoreSettings& settings) { return std::make_unique<S3Store>(settings); }

}  // namespace calve
