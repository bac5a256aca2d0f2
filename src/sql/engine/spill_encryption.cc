#include "sql/engine/spill_encryption.h"

#include <algorithm>
#include <duckdb/common/encryption_state.hpp>
#include <memory>
#include <string_view>
#include <utility>

#include "sql/engine/errors.h"
#include "storage/encryption/cipher.h"

namespace calve {
namespace {

std::string_view EngineBytes(duckdb::const_data_ptr_t bytes, duckdb::idx_t count) {
  return {duckdb::const_char_ptr_cast(bytes), count};
}

class EngineCipher final : public duckdb::EncryptionState {
 public:
  using EncryptionState::EncryptionState;

  void InitializeEncryption(duckdb::EncryptionNonce& nonce, duckdb::const_data_ptr_t key, duckdb::const_data_ptr_t aad,
                            duckdb::idx_t aad_bytes) override {
    Start(nonce, key, EngineBytes(aad, aad_bytes), /*encrypts=*/true);
  }

  void InitializeDecryption(duckdb::EncryptionNonce& nonce, duckdb::const_data_ptr_t key, duckdb::const_data_ptr_t aad,
                            duckdb::idx_t aad_bytes) override {
    Start(nonce, key, EngineBytes(aad, aad_bytes), /*encrypts=*/false);
  }

  size_t Process(duckdb::const_data_ptr_t in, duckdb::idx_t count, duckdb::data_ptr_t out,
                 duckdb::idx_t /*room*/) override {
    InsideEngine([&] { run_->Feed(EngineBytes(in, count), duckdb::char_ptr_cast(out)); });
    return count;
  }

  size_t Finalize(duckdb::data_ptr_t /*out*/, duckdb::idx_t /*room*/, duckdb::data_ptr_t tag,
                  duckdb::idx_t /*tag_bytes*/) override {
    InsideEngine([&] {
      if (encrypts_) {
        run_->WriteTag(duckdb::char_ptr_cast(tag));
      } else if (!run_->MatchesTag(duckdb::char_ptr_cast(tag))) {
        Fail(ErrorKind::kIo, "cannot decrypt a file: it has been altered, or has another key");
      }
    });
    return 0;
  }

  void GenerateRandomData(duckdb::data_ptr_t out, duckdb::idx_t count) override {
    InsideEngine([&] { std::ranges::copy(SecureRandomBytes(count), duckdb::char_ptr_cast(out)); });
  }

 private:
  void Start(duckdb::EncryptionNonce& nonce, duckdb::const_data_ptr_t key, std::string_view aad, bool encrypts) {
    if (GetCipher() != duckdb::EncryptionTypes::GCM || nonce.size() != kGcmNonceBytes) {
      throw duckdb::NotImplementedException("the only cipher is AES-GCM");
    }
    encrypts_ = encrypts;
    InsideEngine([&] {
      run_ = std::make_unique<GcmRun>(EngineBytes(key, metadata->GetKeyLen()), duckdb::char_ptr_cast(nonce.data()), aad,
                                      encrypts);
    });
  }

  std::unique_ptr<GcmRun> run_;
  bool encrypts_ = false;
};

class EngineCiphers final : public duckdb::EncryptionUtil {
 public:
  duckdb::shared_ptr<duckdb::EncryptionState> CreateEncryptionState(
      duckdb::unique_ptr<duckdb::EncryptionStateMetadata> metadata) const override {
    return duckdb::make_shared_ptr<EngineCipher>(std::move(metadata));
  }
};

}  // namespace

void EncryptSpills(duckdb::DatabaseInstance& database) {
  duckdb::DBConfig& config = duckdb::DBConfig::GetConfig(database);
  config.encryption_util = duckdb::make_shared_ptr<EngineCiphers>();
  config.SetOptionByName("temp_file_encryption", duckdb::Value::BOOLEAN(true));
}

}  // namespace calve
