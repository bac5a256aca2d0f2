#include "table/rows/index/key_spill.h"

#include <fcntl.h>
#include <rocksdb/cache.h>
#include <rocksdb/db.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/table.h>
#include <rocksdb/write_batch.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <utility>
#include <vector>

#include "base/error.h"
#include "storage/descriptor.h"
#include "storage/temporary_folder.h"
#include "table/rows/index/hiding_env.h"

namespace calve {
namespace {

constexpr std::string_view kSpillPrefix = "calve-keys-";
constexpr size_t kSpillBatchBytes = size_t{256} << 10;

// Null if the folder is not ours, is in use or has gone. The lock ends with its process.
std::unique_ptr<Descriptor> LockSpillFolder(const std::string& path) {
  try {
    auto folder = std::make_unique<Descriptor>(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
    struct stat facts{};
    const bool held = flock(folder->fd(), LOCK_EX | LOCK_NB) == 0 && fstat(folder->fd(), &facts) == 0;
    return held && facts.st_uid == geteuid() && facts.st_nlink > 0 ? std::move(folder) : nullptr;
  } catch (const Error&) {
    return nullptr;
  }
}

rocksdb::Options SpillOptions(int64_t memory_bytes, rocksdb::Env& env) {
  const int64_t quarter = std::max(memory_bytes / 4, int64_t{1} << 20);
  rocksdb::BlockBasedTableOptions files;
  files.block_cache = rocksdb::NewLRUCache(2 * quarter, /*num_shard_bits=*/0);
  files.filter_policy.reset(rocksdb::NewBloomFilterPolicy(10));
  // In small parts and inside the cache, so that the filters too are bounded.
  files.index_type = rocksdb::BlockBasedTableOptions::kTwoLevelIndexSearch;
  files.partition_filters = true;
  files.cache_index_and_filter_blocks = true;

  rocksdb::Options options;
  options.env = &env;
  options.create_if_missing = true;
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(files));
  options.write_buffer_size = quarter;
  options.compression = rocksdb::kNoCompression;
  options.max_open_files = 256;
  options.max_file_opening_threads = 1;
  options.avoid_flush_during_shutdown = true;
  options.allow_fallocate = false;
  // Its log is not encrypted, and an error there may quote a key.
  options.info_log_level = rocksdb::InfoLogLevel::HEADER_LEVEL;
  options.stats_dump_period_sec = 0;
  options.stats_persist_period_sec = 0;
  return options;
}

KeyEntry SpilledEntry(std::string_view value) {
  KeyEntry entry{.version = value.substr(sizeof(RowPlace))};
  std::memcpy(static_cast<void*>(&entry.place), value.data(), sizeof(RowPlace));
  return entry;
}

}  // namespace

class KeySpillFolder {
 public:
  explicit KeySpillFolder(const std::string& parent) {
    RemoveAbandoned(parent);
    // Another process may take a new folder for abandoned before we have locked it.
    for (int tries = 0; tries < 10 && !lock_; ++tries) {
      std::string path = Format("{}/{}XXXXXX", parent, kSpillPrefix);
      if (mkdtemp(path.data()) == nullptr) FailWithErrno(errno, "make a folder for the table's keys in", parent);
      lock_ = LockSpillFolder(path);
      if (!lock_) rmdir(path.c_str());
    }
    if (!lock_) Fail(ErrorKind::kIo, "cannot lock a folder for the table's keys in {}", parent);
  }
  ~KeySpillFolder() { Remove(path()); }
  KeySpillFolder(const KeySpillFolder&) = delete;
  KeySpillFolder& operator=(const KeySpillFolder&) = delete;

  const std::string& path() const { return lock_->path(); }

 private:
  static void Remove(const std::string& path) {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }

  static void RemoveAbandoned(const std::string& parent) {
    std::error_code error;
    for (std::filesystem::directory_iterator at(parent, error), end; !error && at != end; at.increment(error)) {
      const std::string name = at->path().filename();
      if (!name.starts_with(kSpillPrefix) || name.size() != kSpillPrefix.size() + 6) continue;
      if (const auto lock = LockSpillFolder(at->path())) Remove(lock->path());
    }
  }

  std::unique_ptr<Descriptor> lock_;
};

struct KeySpill::State {
  explicit State(const std::string& parent) : folder(parent) {}

  void Require(const rocksdb::Status& status) const {
    if (status.ok()) return;
    Fail(ErrorKind::kIo, "cannot keep the table's keys in {}: {}. Give --spill-dir, or raise --memory-limit",
         folder.path(), status.ToString());
  }

  void WriteBeyond(size_t bytes) {
    if (batch.GetDataSize() <= bytes) return;
    rocksdb::WriteOptions options;
    options.disableWAL = true;
    Require(database->Write(options, &batch));
    batch.Clear();
  }

  KeySpillFolder folder;
  std::unique_ptr<rocksdb::Env> env = NewHidingEnv();
  std::unique_ptr<rocksdb::DB> database;
  rocksdb::WriteBatch batch;
  std::string value;
};

KeySpill::KeySpill(const std::string& parent, int64_t memory_bytes)
    : state_(std::make_unique<State>(TemporaryFolder(parent))) {
  state_->Require(
      rocksdb::DB::Open(SpillOptions(memory_bytes, *state_->env), state_->folder.path(), &state_->database));
}

KeySpill::~KeySpill() = default;

int64_t KeySpill::Add(const KeyMap& keys) {
  int64_t count = 0;
  std::string value;
  keys.ForEach([&](std::string_view key, KeyEntry entry) {
    value.assign(reinterpret_cast<const char*>(&entry.place), sizeof(RowPlace)).append(entry.version);
    state_->Require(state_->batch.Put(key, value));
    state_->WriteBeyond(kSpillBatchBytes);
    ++count;
  });
  state_->WriteBeyond(0);
  return count;
}

std::optional<KeyEntry> KeySpill::Find(std::string_view key) {
  const rocksdb::Status status = state_->database->Get(rocksdb::ReadOptions(), key, &state_->value);
  if (status.IsNotFound()) return std::nullopt;
  state_->Require(status);
  return SpilledEntry(state_->value);
}

int64_t KeySpill::Keep(const std::function<bool(RowPlace)>& is_live) {
  rocksdb::ReadOptions options;
  options.fill_cache = false;
  const std::unique_ptr<rocksdb::Iterator> cursor(state_->database->NewIterator(options));
  int64_t kept = 0;
  for (cursor->SeekToFirst(); cursor->Valid(); cursor->Next()) {
    if (is_live(SpilledEntry(cursor->value().ToStringView()).place)) {
      ++kept;
      continue;
    }
    state_->Require(state_->batch.Delete(cursor->key()));
    state_->WriteBeyond(kSpillBatchBytes);
  }
  state_->Require(cursor->status());
  state_->WriteBeyond(0);
  return kept;
}

}  // namespace calve
