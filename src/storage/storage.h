#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace calve {

// What it takes to open a file. A location is a literal string: it is never percent-decoded or normalised.
struct FileRef {
  std::string location;
  std::optional<int64_t> length;  // If known, it saves a request, and a file of another length is an error.
  std::string key_metadata;
};

struct FileInfo {
  std::string location;
  int64_t size = 0;
  int64_t modified_ns = 0;
  bool is_folder = false;
  uint64_t identity = 0;  // Survives a rename; 0 where the store has no such thing.
};

struct ByteRange {
  int64_t offset = 0;
  int64_t length = 0;
};

// Any number of threads may read at once.
class InputFile {
 public:
  virtual ~InputFile() = default;
  virtual const std::string& location() const = 0;
  virtual int64_t size() const = 0;  // When it was opened.

  // The file as it is now, even if it has been renamed or deleted since it was opened.
  virtual FileInfo Stat() = 0;

  // Reads up to out.size() bytes, fewer only at the end of the file, and returns how many.
  virtual size_t ReadSome(int64_t offset, std::span<char> out) = 0;

  // Says that these will be read soon, so that a distant store can fetch them in few requests, side by side.
  virtual void Prefetch(std::span<const ByteRange> /*ranges*/) {}

  // Each fails with kInvalid if the file ends too soon.
  void ReadExactly(int64_t offset, std::span<char> out);
  std::string Read(int64_t offset, int64_t length);
};

// A new file, written from start to end by one thread. Destroyed without Close(), it leaves nothing behind.
class OutputFile {
 public:
  virtual ~OutputFile() = default;
  virtual const std::string& location() const = 0;
  virtual int64_t position() const = 0;
  virtual void Write(std::string_view bytes) = 0;

  // On return the file and its name are durable.
  virtual void Close() = 0;
};

class KeyService;

// Bytes at a location. Thread-safe. Every error names the location.
class Storage {
 public:
  virtual ~Storage() = default;

  virtual std::unique_ptr<InputFile> Open(const FileRef& file) = 0;

  // For a name that no one else can choose: readers may see the file before it is complete. Makes missing folders.
  virtual std::unique_ptr<OutputFile> Create(const std::string& location) = 0;

  // Makes the whole file appear at once, durably. False, with nothing changed, if the location is taken.
  virtual bool CreateIfAbsent(const std::string& location, std::string_view bytes) = 0;

  // Makes the whole file appear at once, durably, in place of any that is there.
  virtual void Replace(const std::string& location, std::string_view bytes) = 0;

  virtual std::optional<FileInfo> Stat(const std::string& location) = 0;

  // The files and folders directly in `folder`, sorted by location; none if it does not exist.
  virtual std::vector<FileInfo> List(const std::string& folder) = 0;

  // Deletes files. One that is already gone is no error.
  virtual void Delete(std::span<const std::string> locations) = 0;

  // A store without folders keeps an empty one by a marker. The second removes `folder` and those in it where they hold
  // no file.
  virtual void CreateFolder(const std::string& folder) = 0;
  virtual void DeleteEmptyFolders(const std::string& folder) = 0;

  // One spelling for all that reach the same file: absolute, with links followed.
  virtual std::string Canonical(const std::string& location) = 0;

  // What unwraps the keys of encrypted tables. Null if none is configured.
  virtual std::shared_ptr<KeyService> key_service() { return nullptr; }

  std::string ReadFile(const FileRef& file);  // Decrypted, as by OpenDecrypted().
  void WriteFile(const std::string& location, std::string_view bytes);

  // For clean-up, which must never fail the work it follows: a failure is logged.
  void DeleteQuietly(std::span<const std::string> locations) noexcept;
};

// `folder` and `name` with one slash between them.
std::string JoinLocation(std::string_view folder, std::string_view name);

// The parts before and after the last slash.
std::string_view ParentOf(std::string_view location);
std::string_view FileNameOf(std::string_view location);

}  // namespace calve
