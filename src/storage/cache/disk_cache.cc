#include "storage/cache/disk_cache.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <cerrno>
#include <map>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/log.h"
#include "storage/descriptor.h"
#include "storage/local_storage.h"
#include "storage/properties.h"

namespace calve {
namespace {

constexpr std::string_view kChunkFolder = "chunks-v1";
constexpr size_t kChecksumBytes = 16;

std::string ChunkName(const std::string& location, int64_t size, int64_t index) {
  const XXH128_hash_t hash = XXH3_128bits_withSeed(location.data(), location.size(), size);
  return Format("{:016x}{:016x}-{}", hash.high64, hash.low64, index);
}

// It covers the name too. With it, a chunk needs neither a sync nor a rename: a torn one does not match.
std::string ChunkChecksum(std::string_view name, std::string_view chunk) {
  return Format("{:016x}", XXH3_64bits_withSeed(chunk.data(), chunk.size(), XXH3_64bits(name.data(), name.size())));
}

std::optional<std::string> LoadChunk(const std::string& path, int64_t length) {
  if (access(path.c_str(), R_OK) != 0) return std::nullopt;
  try {
    const Descriptor file(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
    std::string bytes(length + kChecksumBytes, '\0');
    if (file.ReadAt(0, bytes) != bytes.size()) return std::nullopt;
    if (!bytes.ends_with(ChunkChecksum(FileNameOf(path), std::string_view(bytes).substr(0, length))))
      return std::nullopt;
    futimens(file.fd(), nullptr);  // The least recently used go first.
    bytes.resize(length);
    return bytes;
  } catch (const Error&) {
    return std::nullopt;
  }
}

int64_t BytesOnDisk(int64_t size) {
  constexpr int64_t kPage = 4096;
  return (size + kPage - 1) / kPage * kPage;
}

}  // namespace

std::shared_ptr<DiskCache> DiskCache::Configured(const StorageProperties& properties) {
  const std::string folder = FirstProperty(properties, {"io.cache.dir"});
  if (folder.empty()) return nullptr;
  const std::string size = FirstProperty(properties, {"io.cache.max-size"});
  const int64_t most_bytes = size.empty() ? int64_t{10} << 30 : ParseByteSize(size).value_or(0);
  if (most_bytes < 4 * kChunkBytes) {
    Fail(ErrorKind::kUsage, "io.cache.max-size must be a size of 4MiB or more, not {}", Quote(size));
  }
  static std::mutex mutex;
  static std::map<std::pair<std::string, int64_t>, std::shared_ptr<DiskCache>> caches;
  const std::scoped_lock lock(mutex);
  std::shared_ptr<DiskCache>& cache = caches[{folder, most_bytes}];
  if (!cache) cache = std::make_shared<DiskCache>(JoinLocation(LocalPath(folder), kChunkFolder), most_bytes);
  return cache;
}

DiskCache::DiskCache(std::string folder, int64_t most_bytes) : folder_(std::move(folder)), most_bytes_(most_bytes) {}

std::string DiskCache::Read(const std::string& location, int64_t size, ByteRange range,
                            const std::function<std::string(ByteRange)>& fetch) {
  const int64_t first = range.offset / kChunkBytes * kChunkBytes;
  const int64_t end = std::min(size, (range.offset + range.length + kChunkBytes - 1) / kChunkBytes * kChunkBytes);
  const auto name_at = [&](int64_t offset) { return ChunkName(location, size, offset / kChunkBytes); };
  std::string bytes;
  int64_t at = first;
  for (; at < end; at += kChunkBytes) {
    const std::optional<std::string> chunk =
        LoadChunk(JoinLocation(folder_, name_at(at)), std::min(kChunkBytes, end - at));
    if (!chunk) break;
    bytes += *chunk;
  }
  if (at < end) bytes += fetch({at, end - at});
  for (; at < end; at += kChunkBytes) Store(name_at(at), std::string_view(bytes).substr(at - first, kChunkBytes));
  return bytes.substr(range.offset - first, range.length);
}

void DiskCache::Store(const std::string& name, std::string_view chunk) {
  try {
    const std::scoped_lock lock(mutex_);
    const int64_t bytes = BytesOnDisk(static_cast<int64_t>(chunk.size() + kChecksumBytes));
    if (room_ < bytes || access(folder_.c_str(), F_OK) != 0) Evict();
    room_ -= bytes;
    const Descriptor file(JoinLocation(folder_, name), O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK, 0600);
    file.WriteAt(0, chunk);
    file.WriteAt(std::ssize(chunk), ChunkChecksum(name, chunk));
  } catch (const Error& error) {
    if (!has_warned_.exchange(true)) Log(LogLevel::kWarning, Format("the cache is not filled: {}", error.what()));
  }
}

// Each process adds at most a tenth of the bound between two measurements, so several can pass it only by so much.
void DiskCache::Evict() {
  const std::shared_ptr<Storage> disk = LocalStorage();
  disk->CreateFolder(std::string(ParentOf(folder_)));
  if (mkdir(folder_.c_str(), 0700) != 0 && errno != EEXIST) FailWithErrno(errno, "create the folder", folder_);
  room_ = std::max(most_bytes_ / 10, 2 * kChunkBytes);
  std::vector<FileInfo> chunks = disk->List(folder_);
  std::ranges::sort(chunks, std::greater(), &FileInfo::modified_ns);
  int64_t total = room_;
  for (const FileInfo& chunk : chunks) {
    total += BytesOnDisk(chunk.size);
    if (total > most_bytes_) unlink(chunk.location.c_str());
  }
}

}  // namespace calve
