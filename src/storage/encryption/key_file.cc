#include "storage/encryption/key_file.h"

#include <cerrno>
#include <fstream>
#include <optional>
#include <system_error>
#include <utility>

#include "base/error.h"
#include "storage/encryption/cipher.h"

namespace calve {
namespace {

class KeyFile final : public KeyService {
 public:
  explicit KeyFile(std::string path) : path_(std::move(path)) {}

 private:
  std::string WrapWithMaster(const std::string& master_id, const std::string& key) override {
    return EncryptGcm(MasterKey(master_id), key);
  }

  std::string UnwrapWithMaster(const std::string& master_id, const std::string& wrapped) override {
    if (std::optional<std::string> key = DecryptGcm(MasterKey(master_id), wrapped)) return *std::move(key);
    Fail(ErrorKind::kIo, "the key {} in {} is not the one that the table was encrypted with", Quote(master_id), path_);
  }

  // Read once, as it may be a pipe. No error quotes it: any part of a wrong line may be a secret.
  std::string MasterKey(const std::string& id) {
    const std::scoped_lock lock(file_mutex_);
    if (!masters_) masters_ = Parse(Text());
    if (const auto found = masters_->find(id); found != masters_->end()) return found->second;
    Fail(ErrorKind::kUsage, "the key file {} has no key {}", path_, Quote(id));
  }

  std::string Text() const {
    constexpr size_t kMostBytes = size_t{1} << 20;
    std::ifstream file(path_, std::ios::binary);
    std::string text(kMostBytes, '\0');
    file.read(text.data(), kMostBytes);
    if (!file.is_open() || file.bad()) {
      Fail(ErrorKind::kUsage, "cannot read the key file {}: {}", path_, std::generic_category().message(errno));
    }
    if (!file.eof()) Fail(ErrorKind::kUsage, "{} is too large for a key file", path_);
    text.resize(file.gcount());
    return text.starts_with("\xEF\xBB\xBF") ? text.substr(3) : text;
  }

  std::map<std::string, std::string> Parse(std::string_view text) const {
    std::map<std::string, std::string> masters;
    int number = 0;
    for (const std::string& whole : Split(text, '\n')) {
      ++number;
      const std::string_view line = Trim(whole);
      if (line.empty() || line.starts_with('#')) continue;
      const size_t equals = line.rfind('=');
      const std::optional<std::string> key = FromHex(Trim(line.substr(equals + 1)));
      if (equals == std::string_view::npos || equals == 0 || !key || !IsAesKeyLength(key->size())) {
        Fail(ErrorKind::kUsage, "line {} of the key file {} must be ID=KEY, with a key of 32, 48 or 64 hex digits",
             number, path_);
      }
      if (!masters.emplace(Trim(line.substr(0, equals)), *key).second) {
        Fail(ErrorKind::kUsage, "line {} of the key file {} repeats an id", number, path_);
      }
    }
    return masters;
  }

  std::string path_;
  std::mutex file_mutex_;
  std::optional<std::map<std::string, std::string>> masters_;
};

}  // namespace

std::shared_ptr<KeyService> OpenKeyFile(std::string path) { return std::make_shared<KeyFile>(std::move(path)); }

}  // namespace calve
