#include "storage/hdfs/hdfs_store.h"

#include <algorithm>
#include <utility>

#include "base/http_client.h"
#include "base/json_reader.h"
#include "storage/hdfs/web_hdfs.h"

namespace calve {
namespace {

// A file keeps its id while it grows, and one that replaces it gets another.
ObjectInfo FromFileStatus(JsonView status) {
  const int64_t id = status.FindLong("fileId").value_or(0);
  return {.size = status.Get("length").Long(),
          .modified_ms = status.Get("modificationTime").Long(),
          .version = std::to_string(id),
          .is_folder = status.Get("type").String() == "DIRECTORY",
          .identity = static_cast<uint64_t>(id)};
}

// Whether `work` ended without that exception.
bool Unless(std::string_view exception, const std::function<void()>& work) {
  try {
    work();
    return true;
  } catch (const HdfsRefusal& refusal) {
    if (!refusal.Is(exception)) throw;
    return false;
  }
}

class HdfsStore final : public ObjectStore {
 public:
  explicit HdfsStore(const StoreSettings& settings) : web_(settings), random_(settings.runtime.random) {}

  StoreTraits traits() const override { return {.has_folders = true, .parts_in_order = true}; }

  ObjectBytes Get(const std::string& key, ByteRange range) override {
    try {
      return {.bytes = web_.Call("GET", key, Format("OPEN&offset={}&length={}", range.offset, range.length))};
    } catch (const HdfsRefusal&) {
      // An offset past the end is an exception like any other.
      std::optional<ObjectInfo> info = Head(key);
      if (!info || info->size > range.offset) throw;
      return {.info = std::move(info)};
    }
  }

  std::optional<ObjectInfo> Head(const std::string& key) override {
    // No file can have such a name, but a glob may.
    if (key.contains(':')) return std::nullopt;
    const std::optional<std::string> answer = AskIfThere(key, "GETFILESTATUS");
    if (!answer) return std::nullopt;
    return FromFileStatus(JsonDocument(*answer).root().Get("FileStatus"));
  }

  ObjectPage List(const std::string& prefix, const std::string& page, int /*most*/) override {
    const std::string start(FileNameOf(prefix));
    const std::string folder = prefix.substr(0, prefix.size() - start.size());
    // Names come in order, so a listing can begin just before those that are wanted.
    std::string after = page;
    if (after.empty() && !start.empty()) {
      after = start.substr(0, std::ranges::find_if(start, [](char byte) { return byte <= ' '; }) - start.begin());
      if (!after.empty())
        after = Format("{}{}~", after.substr(0, after.size() - 1), static_cast<char>(after.back() - 1));
    }
    const std::optional<std::string> answer =
        AskIfThere(folder, after.empty() ? "LISTSTATUS_BATCH" : "LISTSTATUS_BATCH&startAfter=" + EscapeForUrl(after));
    if (!answer) return {};
    const JsonDocument document(*answer);
    const JsonView listing = document.root().Get("DirectoryListing");
    ObjectPage found;
    for (const JsonView status : listing.Get("partialListing").Get("FileStatuses").ItemsOrEmpty("FileStatus")) {
      found.next = status.Get("pathSuffix").String();
      if (found.next.empty()) continue;  // The folder is a file.
      found.entries.push_back(FromFileStatus(status));
      found.entries.back().key = folder + found.next;
    }
    if (listing.Get("remainingEntries").Long() == 0 || found.next.substr(0, start.size()) > start) found.next.clear();
    return found;
  }

  // A file is seen from its first byte on, so one that must appear at once is written under another name.
  bool Put(const std::string& key, std::string_view bytes, PutMode mode) override {
    if (mode == PutMode::kNew) {
      Create(key, bytes);
      return true;
    }
    const std::string draft = JoinLocation(ParentOf(key), Format(".{}.tmp", random_->Uuid()));
    const std::string rename = Format("RENAME&destination={}&renameoptions={}", EscapeForUrl("/" + key),
                                      mode == PutMode::kReplace ? "OVERWRITE" : "NONE");
    try {
      Create(draft, bytes);
      if (Unless("FileAlreadyExistsException", [&] { web_.Call("PUT", draft, rename); })) return true;
    } catch (const Error&) {
      DiscardDraft(draft);
      throw;
    }
    DiscardDraft(draft);
    return false;
  }

  // Parts are appended to a draft, whose length tells how far an earlier attempt got.
  std::string BeginUpload(const std::string& key) override {
    return JoinLocation(ParentOf(key), Format(".{}.tmp", random_->Uuid()));
  }

  std::string PutPart(const std::string& /*key*/, const std::string& upload, const UploadPart& part) override {
    const std::optional<ObjectInfo> so_far = part.number == 1 ? ObjectInfo() : Head(upload);
    const int64_t skipped = so_far.value_or(ObjectInfo{.size = -1}).size - part.offset;
    if (skipped < 0 || skipped > std::ssize(part.bytes)) Fail(ErrorKind::kIo, "its draft /{} was changed", upload);
    if (part.number == 1) {
      Create(upload, part.bytes);
    } else if (skipped < std::ssize(part.bytes)) {
      web_.Call("POST", upload, "APPEND", part.bytes.substr(skipped));
    }
    return std::to_string(part.offset + std::ssize(part.bytes));
  }

  void FinishUpload(const std::string& key, const std::string& upload, std::span<const std::string> receipts) override {
    const std::optional<ObjectInfo> draft = Head(upload);
    if (!draft) Fail(ErrorKind::kNotFound, "its draft /{} is gone", upload);
    // An append that was given up on can still land after its repeat.
    if (std::to_string(draft->size) != receipts.back()) Fail(ErrorKind::kIo, "its draft /{} was changed", upload);
    web_.Call("PUT", upload, Format("RENAME&destination={}&renameoptions=OVERWRITE", EscapeForUrl("/" + key)));
  }

  void AbortUpload(const std::string& /*key*/, const std::string& upload) override { Delete({&upload, 1}); }

  void Delete(std::span<const std::string> keys) override {
    for (const std::string& key : keys) web_.Call("DELETE", key, "DELETE&recursive=false");
  }

  void CreateFolder(const std::string& prefix) override { web_.Call("PUT", prefix, "MKDIRS"); }

  void DeleteFolder(const std::string& prefix) override {
    if (!Head(prefix).value_or(ObjectInfo()).is_folder) return;
    Unless("PathIsNotEmptyDirectoryException", [&] { Delete({&prefix, 1}); });
  }

 private:
  void Create(const std::string& key, std::string_view bytes) { web_.Call("PUT", key, "CREATE&overwrite=true", bytes); }

  // No one looks at a draft, so a failure must not hide what became of the file.
  void DiscardDraft(const std::string& draft) {
    try {
      Delete({&draft, 1});
    } catch (const Error&) {
      return;
    }
  }

  std::optional<std::string> AskIfThere(const std::string& key, const std::string& operation) {
    try {
      return web_.Call("GET", key, operation);
    } catch (const Error& error) {
      // A path that leads through a file is refused as if for want of rights.
      if (error.kind() == ErrorKind::kNotFound || std::string_view(error.what()).contains("is not a directory")) {
        return std::nullopt;
      }
      throw;
    }
  }

  WebHdfs web_;
  std::shared_ptr<Random> random_;
};

}  // namespace

std::unique_ptr<ObjectStore> OpenHdfsStore(const StoreSettings& settings) {
  return std::make_unique<HdfsStore>(settings);
}

}  // namespace calve
