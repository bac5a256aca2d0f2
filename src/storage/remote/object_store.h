#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "storage/open_storage.h"

// What the back end of a remote store implements. Retries, renewal of credentials, buffering, read-ahead, the cache and
// the Storage contract are built on it, once for all stores.
namespace calve {

struct StoreSettings {
  std::string scheme;            // As the location has it, in lower case.
  std::string authority;         // What follows the scheme's "://", up to the next slash.
  StorageProperties properties;  // With the grant laid over them.
  Runtime runtime;
};

// The store does not accept the credentials, or not for this. New ones might do.
class CredentialsRefused : public Error {
 public:
  explicit CredentialsRefused(const std::string& message) : Error(ErrorKind::kIo, message) {}
};

// Get, Head and List must describe one object alike, so cut times to what the least exact of them gives.
struct ObjectInfo {
  std::string key;  // Set by List only. A folder's has no slash at its end.
  int64_t size = 0;
  int64_t modified_ms = 0;
  std::string version;  // Changes when the object is replaced: an ETag, without its quotes, or a generation.
  bool is_folder = false;
  uint64_t identity = 0;  // As in FileInfo.
};

struct ObjectBytes {
  std::string bytes;
  std::optional<ObjectInfo> info;  // Of the whole object, if the answer tells.
};

struct ObjectPage {
  std::vector<ObjectInfo> entries;  // In any order. An object named as the folder itself, slash and all, stays in.
  std::string next;                 // Empty on the last page.
};

struct UploadPart {
  int number = 1;  // From 1.
  int64_t offset = 0;
  std::string_view bytes;  // Never empty. All but the last part have one size, a multiple of 1 MiB.
  bool is_last = false;
};

enum class PutMode : uint8_t {
  kNew,       // No one else uses the name, but an earlier attempt may have.
  kReplace,   // The whole object appears at once.
  kIfAbsent,  // Likewise, and only if there is none.
};

struct StoreTraits {
  bool has_folders = false;     // Otherwise a folder is a prefix, kept while empty by an object named "FOLDER/".
  bool parts_in_order = false;  // A part is sent only after the one before has been accepted.
  int64_t part_bytes = int64_t{8} << 20;
  size_t most_deletes = 1;  // In one call.
};

// One bucket, container or file system. Thread-safe. Keys are literal, without a leading slash.
//
// A call makes one attempt. It throws kUnavailable if another may work, and must then be safe to repeat even if the
// store acted on it. The caller adds the location to each error.
class ObjectStore {
 public:
  virtual ~ObjectStore() = default;
  virtual StoreTraits traits() const = 0;

  // The range is never empty. Fewer bytes, or none, come back if the object ends sooner. kNotFound if there is none.
  virtual ObjectBytes Get(const std::string& key, ByteRange range) = 0;

  virtual std::optional<ObjectInfo> Head(const std::string& key) = 0;

  // The objects whose keys begin with `prefix` and have no slash after it, and the folders that hold the others. More
  // of the same folder does no harm. `page` is empty or an earlier page's `next`; `most` is a hint.
  virtual ObjectPage List(const std::string& prefix, const std::string& page, int most) = 0;

  // False only if kIfAbsent found the key taken.
  virtual bool Put(const std::string& key, std::string_view bytes, PutMode mode) = 0;

  // For an object of more than one part. The store keeps no state of an upload, since one with newer credentials may
  // carry it on: Begin returns its id, and each part a receipt.
  virtual std::string BeginUpload(const std::string& key) = 0;
  virtual std::string PutPart(const std::string& key, const std::string& upload, const UploadPart& part) = 0;
  virtual void FinishUpload(const std::string& key, const std::string& upload,
                            std::span<const std::string> receipts) = 0;
  virtual void AbortUpload(const std::string& key, const std::string& upload) = 0;

  // A key that is already gone is no error.
  virtual void Delete(std::span<const std::string> keys) = 0;

  // `prefix` ends in a slash. The second leaves a folder that holds anything.
  virtual void CreateFolder(const std::string& prefix) { Put(prefix, "", PutMode::kReplace); }
  virtual void DeleteFolder(const std::string& prefix) { Delete({&prefix, 1}); }
};

}  // namespace calve
