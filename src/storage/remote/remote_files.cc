#include "storage/remote/remote_files.h"

#include <algorithm>
#include <map>
#include <utility>

#include "storage/remote/remote_input.h"

namespace calve {
namespace {

constexpr int kPageEntries = 1000;

std::string PrefixOf(const RemoteFile& folder) { return JoinLocation(folder.key, ""); }

bool HoldsExactly(ObjectStore& store, const std::string& key, std::string_view bytes) {
  constexpr int64_t kStepBytes = int64_t{16} << 20;
  for (int64_t at = 0; at <= std::ssize(bytes); at += kStepBytes) {
    if (store.Get(key, {at, kStepBytes}).bytes != bytes.substr(at, kStepBytes)) return false;
  }
  return true;
}

// Some stores, and some proxies before good ones, take the condition and overwrite all the same.
void RequireConditionalWrites(const RemoteFile& file) {
  Connection& connection = *file.connection;
  if (connection.honours_conditions || connection.traits(file.location).has_folders) return;
  const std::string key = JoinLocation(ParentOf(file.key), Format(".{}.tmp", connection.runtime().random->Uuid()));
  const auto put = [&](PutMode mode) {
    return connection.Ask("create", file.location, [&](ObjectStore& store) { return store.Put(key, "probe", mode); });
  };
  const auto remove = [&] {
    connection.Run("create", file.location, [&](ObjectStore& store) { store.Delete({&key, 1}); });
  };
  put(PutMode::kNew);
  std::string fault = "it overwrote a file in spite of the condition";
  try {
    if (!put(PutMode::kIfAbsent)) connection.honours_conditions = true;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kIo) throw;
    fault = error.what();
  }
  remove();
  if (connection.honours_conditions) return;
  Fail(ErrorKind::kIo,
       "the store of {} has no conditional writes, so one commit could overwrite another: {}. Use a catalog that "
       "keeps its own pointer, such as sql or rest",
       file.location, fault);
}

// With the object, if any, that stands for the folder itself.
std::vector<ObjectInfo> ListAllPages(const RemoteFile& folder, const std::string& prefix) {
  std::vector<ObjectInfo> entries;
  std::string next;
  do {
    ObjectPage page = folder.connection->Ask(
        "list", folder.location, [&](ObjectStore& store) { return store.List(prefix, next, kPageEntries); });
    if (!next.empty() && page.next == next) {
      Fail(ErrorKind::kIo, "cannot list {}: the store repeats a page", folder.location);
    }
    std::ranges::move(page.entries, std::back_inserter(entries));
    next = std::move(page.next);
  } while (!next.empty());
  return entries;
}

bool IsChild(const ObjectInfo& entry, const std::string& prefix) {
  return entry.key.size() > prefix.size() && entry.key.starts_with(prefix) &&
         entry.key.find('/', prefix.size()) == std::string::npos;
}

}  // namespace

bool CreateRemoteIfAbsent(const RemoteFile& file, std::string_view bytes) {
  RequireConditionalWrites(file);
  bool in_doubt = false;
  try {
    return file.connection->Ask("create", file.location, [&](ObjectStore& store) {
      bool created = false;
      try {
        created = store.Put(file.key, bytes, PutMode::kIfAbsent);
      } catch (const Error& error) {
        in_doubt |= error.kind() == ErrorKind::kUnavailable;
        throw;
      }
      if (created || !in_doubt) return created;
      // What is in the way may be an earlier attempt of our own. Other bytes do not prove that none landed: that file
      // may have been used, deleted as old, and made again by a slow writer.
      if (HoldsExactly(store, file.key, bytes)) return true;
      Fail(ErrorKind::kOutcomeUnknown, "a request got no answer, and another writer's file is there now");
    });
  } catch (const Error& error) {
    if (!in_doubt) throw;
    throw Error(ErrorKind::kOutcomeUnknown, error.what());
  }
}

std::optional<FileInfo> StatRemote(const RemoteFile& file) {
  const std::optional<ObjectInfo> object =
      file.connection->Ask("inspect", file.location, [&](ObjectStore& store) -> std::optional<ObjectInfo> {
        if (store.traits().has_folders) return store.Head(file.key);
        if (!file.key.empty() && !file.key.ends_with('/')) {
          if (auto found = store.Head(file.key)) return found;
        }
        const ObjectPage page = store.List(PrefixOf(file), "", 1);
        if (page.entries.empty() && page.next.empty() && !file.key.empty()) return std::nullopt;
        return ObjectInfo{.is_folder = true};
      });
  return object.transform([&](const ObjectInfo& found) { return DescribeObject(file.location, found); });
}

std::vector<FileInfo> ListRemote(const RemoteFile& folder, std::string_view start) {
  const std::string prefix = PrefixOf(folder);
  std::vector<FileInfo> files;
  for (const ObjectInfo& entry : ListAllPages(folder, prefix + std::string(start))) {
    if (!IsChild(entry, prefix)) continue;
    const std::string_view name = std::string_view(entry.key).substr(prefix.size());
    if (name.starts_with(start)) files.push_back(DescribeObject(JoinLocation(folder.location, name), entry));
  }
  // A folder may be told twice, as a prefix and as the object that keeps it.
  const auto order = [](const FileInfo& file) { return std::tie(file.location, file.is_folder); };
  std::ranges::sort(files, {}, order);
  files.erase(std::ranges::unique(files, {}, order).begin(), files.end());
  return files;
}

void DeleteRemote(const std::vector<RemoteFile>& files) {
  struct Batch {
    const RemoteFile* first;
    size_t most;
    std::vector<std::string> keys;
  };
  std::vector<Batch> batches;
  std::map<const Connection*, size_t> filling;
  for (const RemoteFile& file : files) {
    const auto [place, is_new] = filling.try_emplace(file.connection.get());
    if (is_new || batches[place->second].keys.size() >= batches[place->second].most) {
      place->second = batches.size();
      batches.push_back({.first = &file, .most = file.connection->traits(file.location).most_deletes});
    }
    batches[place->second].keys.push_back(file.key);
  }
  if (batches.empty()) return;
  SideBySide(files.front().connection->runtime(), batches.size(), [&](size_t index) {
    const Batch& batch = batches[index];
    const std::string more = batch.keys.size() > 1 ? Format(" and {} more", batch.keys.size() - 1) : "";
    batch.first->connection->Run("delete", batch.first->location + more,
                                 [&](ObjectStore& store) { store.Delete(batch.keys); });
  });
}

void CreateRemoteFolder(const RemoteFile& folder) {
  if (folder.key.empty()) return;
  folder.connection->Run("create the folder", folder.location,
                         [&](ObjectStore& store) { store.CreateFolder(PrefixOf(folder)); });
}

void DeleteEmptyRemoteFolders(const RemoteFile& folder) {
  const std::string prefix = PrefixOf(folder);
  const bool has_folders = folder.connection->traits(folder.location).has_folders;
  bool is_there = has_folders;
  bool holds_files = false;
  for (const ObjectInfo& entry : ListAllPages(folder, prefix)) {
    if (!IsChild(entry, prefix)) {
      is_there = true;
    } else if (entry.is_folder) {
      DeleteEmptyRemoteFolders({folder.connection, JoinLocation(folder.location, FileNameOf(entry.key)), entry.key});
    } else {
      holds_files = true;
    }
  }
  if (!is_there || holds_files || prefix.empty()) return;
  folder.connection->Run("delete", folder.location, [&](ObjectStore& store) { store.DeleteFolder(prefix); });
}

}  // namespace calve
