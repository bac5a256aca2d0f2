#include "storage/open_storage.h"

#include <mutex>
#include <tuple>
#include <utility>

#include "base/error.h"
#include "storage/azure/azure_store.h"
#include "storage/encryption/key_service.h"
#include "storage/gcs/gcs_store.h"
#include "storage/hdfs/hdfs_store.h"
#include "storage/local_storage.h"
#include "storage/location.h"
#include "storage/name_listing.h"
#include "storage/remote/remote_files.h"
#include "storage/remote/remote_input.h"
#include "storage/remote/remote_output.h"
#include "storage/s3/s3_store.h"

namespace calve {
namespace {

// Null if there is none.
StoreOpener OpenBackEnd(std::string_view main_scheme) {
  if (main_scheme == "s3" || main_scheme == "oss") return OpenS3Store;
  if (main_scheme == "abfs") return OpenAzureStore;
  if (main_scheme == "gs") return OpenGcsStore;
  if (main_scheme == "hdfs" || main_scheme == "webhdfs" || main_scheme == "swebhdfs") return OpenHdfsStore;
  return nullptr;
}

// Before any message names the location. A slash in a password ends the authority early, so the @ cannot be relied on.
void RefusePassword(const RemoteLocation& remote) {
  const std::string_view host = std::string_view(remote.authority).substr(remote.authority.rfind(']') + 1);
  const size_t colon = host.find(':');
  if (colon == std::string_view::npos || ParseInteger(host.substr(colon + 1))) return;
  Fail(
      ErrorKind::kUsage,
      "a location that begins with {}:// holds a password, or a port that is no number. Give credentials as properties "
      "or in the environment",
      remote.scheme);
}

class AnyStorage final : public Storage, public NameListing {
 public:
  AnyStorage(StorageConfig config, Runtime runtime)
      : runtime_(std::move(runtime)), grants_(std::make_shared<Grants>(std::move(config), runtime_.clock)) {}

  std::unique_ptr<InputFile> Open(const FileRef& file) override {
    std::optional<RemoteFile> remote = Reach(file.location);
    if (!remote) return local_->Open(file);
    // Only a table's metadata gives a length, and what that names never changes.
    return OpenRemoteInput(*std::move(remote), file.length,
                           file.length ? DiskCache::Configured(grants_->common()) : nullptr);
  }

  std::unique_ptr<OutputFile> Create(const std::string& location) override {
    std::optional<RemoteFile> remote = Reach(location);
    return remote ? CreateRemoteOutput(*std::move(remote)) : local_->Create(location);
  }

  bool CreateIfAbsent(const std::string& location, std::string_view bytes) override {
    const std::optional<RemoteFile> remote = Reach(location);
    return remote ? CreateRemoteIfAbsent(*remote, bytes) : local_->CreateIfAbsent(location, bytes);
  }

  void Replace(const std::string& location, std::string_view bytes) override {
    if (const std::optional<RemoteFile> remote = Reach(location)) {
      remote->connection->Run("write", location,
                              [&](ObjectStore& store) { store.Put(remote->key, bytes, PutMode::kReplace); });
    } else {
      local_->Replace(location, bytes);
    }
  }

  std::optional<FileInfo> Stat(const std::string& location) override {
    const std::optional<RemoteFile> remote = Reach(location);
    return remote ? StatRemote(*remote) : local_->Stat(location);
  }

  std::vector<FileInfo> List(const std::string& folder) override { return ListStartingWith(folder, ""); }

  std::vector<FileInfo> ListStartingWith(const std::string& folder, std::string_view start) override {
    const std::optional<RemoteFile> remote = Reach(folder);
    return remote ? ListRemote(*remote, start) : local_->List(folder);
  }

  void Delete(std::span<const std::string> locations) override {
    std::vector<RemoteFile> distant;
    for (const std::string& location : locations) {
      if (std::optional<RemoteFile> remote = Reach(location)) {
        distant.push_back(*std::move(remote));
      } else {
        local_->Delete({&location, 1});
      }
    }
    DeleteRemote(distant);
  }

  void CreateFolder(const std::string& folder) override {
    const std::optional<RemoteFile> remote = Reach(folder);
    remote ? CreateRemoteFolder(*remote) : local_->CreateFolder(folder);
  }

  void DeleteEmptyFolders(const std::string& folder) override {
    const std::optional<RemoteFile> remote = Reach(folder);
    remote ? DeleteEmptyRemoteFolders(*remote) : local_->DeleteEmptyFolders(folder);
  }

  std::string Canonical(const std::string& location) override {
    const std::optional<RemoteLocation> remote = ParseRemoteLocation(location);
    if (!remote) return local_->Canonical(location);
    RefusePassword(*remote);
    return LocationToRecord(Format("{}://{}/{}", MainScheme(remote->scheme), remote->authority, remote->key));
  }

  std::shared_ptr<KeyService> key_service() override {
    const std::scoped_lock lock(mutex_);
    if (!keys_) keys_ = OpenKeyService(grants_->common(), runtime_);
    return keys_;
  }

 private:
  // Nothing for the local disk.
  std::optional<RemoteFile> Reach(const std::string& location) {
    std::optional<RemoteLocation> remote = ParseRemoteLocation(location);
    if (!remote) return std::nullopt;
    RefusePassword(*remote);
    const StoreOpener open = OpenBackEnd(MainScheme(remote->scheme));
    if (open == nullptr) {
      Fail(ErrorKind::kInvalid, "cannot reach {}: Calve has no storage for {}://", location, remote->scheme);
    }
    if (location.contains('\0')) Fail(ErrorKind::kInvalid, "the location {} holds a NUL byte", Quote(location));
    const std::string prefix = grants_->PrefixFor(JoinLocation(location, ""));
    const std::scoped_lock lock(mutex_);
    std::shared_ptr<Connection>& connection = connections_[{remote->scheme, remote->authority, prefix}];
    if (!connection) {
      StoreSettings settings{.scheme = remote->scheme, .authority = remote->authority, .runtime = runtime_};
      connection = std::make_shared<Connection>(open, std::move(settings), grants_, JoinLocation(location, ""));
    }
    return RemoteFile{.connection = connection, .location = location, .key = std::move(remote->key)};
  }

  Runtime runtime_;
  std::shared_ptr<Grants> grants_;
  std::shared_ptr<Storage> local_ = LocalStorage();
  std::mutex mutex_;
  std::shared_ptr<KeyService> keys_;
  std::map<std::tuple<std::string, std::string, std::string>, std::shared_ptr<Connection>> connections_;
};

}  // namespace

std::shared_ptr<Storage> OpenStorage(StorageConfig config, Runtime runtime) {
  return std::make_shared<AnyStorage>(std::move(config), std::move(runtime));
}

}  // namespace calve
