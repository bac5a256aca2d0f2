#include "storage/encryption/aws_kms.h"

#include "base/base64.h"
#include "base/json_reader.h"
#include "base/json_writer.h"
#include "storage/aws/json_client.h"
#include "storage/encryption/cipher.h"

namespace calve {
namespace {

class AwsKms final : public KeyService {
 public:
  AwsKms(const StorageProperties& properties, const Runtime& runtime)
      : client_(properties, "kms", "TrentService", runtime) {
    if (const auto found = properties.find("kms.encryption-algorithm-spec"); found != properties.end()) {
      algorithm_ = found->second;
    }
  }

 private:
  std::string WrapWithMaster(const std::string& master_id, const std::string& key) override {
    return Call("Encrypt", master_id, "Plaintext", key, "CiphertextBlob");
  }

  std::string UnwrapWithMaster(const std::string& master_id, const std::string& wrapped) override {
    std::string key = Call("Decrypt", master_id, "CiphertextBlob", wrapped, "Plaintext");
    if (!IsAesKeyLength(key.size())) Fail(ErrorKind::kIo, "{} unwrapped something that is no key", client_.url());
    return key;
  }

  std::string Call(std::string_view action, const std::string& master_id, std::string_view given,
                   std::string_view bytes, std::string_view wanted) {
    JsonWriter request;
    request.BeginObject().Member("KeyId", master_id).Member("EncryptionAlgorithm", algorithm_);
    request.Member(given, EncodeBase64(bytes)).EndObject();
    try {
      return BytesInReply(client_.Call(action, request.Finish()).Checked(), wanted);
    } catch (const Error& error) {
      throw Error(error.kind() == ErrorKind::kUnavailable ? error.kind() : ErrorKind::kIo,
                  Format("cannot use the KMS key {}: {}", Quote(master_id), error.what()));
    }
  }

  // The parser's own message is dropped, as the reply may hold a key.
  std::string BytesInReply(const std::string& reply, std::string_view member) const {
    std::optional<std::string> bytes;
    try {
      bytes = DecodeBase64(JsonDocument(reply).root().Get(member).String());
    } catch (const Error&) {
      bytes.reset();
    }
    if (!bytes || bytes->empty()) Fail(ErrorKind::kIo, "the reply of {} has no {}", client_.url(), member);
    return *std::move(bytes);
  }

  AwsJsonClient client_;
  std::string algorithm_ = "SYMMETRIC_DEFAULT";
};

}  // namespace

std::shared_ptr<KeyService> OpenAwsKms(const StorageProperties& properties, const Runtime& runtime) {
  return std::make_shared<AwsKms>(properties, runtime);
}

}  // namespace calve
