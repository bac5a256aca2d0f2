#include "storage/storage.h"

#include "base/error.h"
#include "base/log.h"
#include "storage/encryption/gcm_stream.h"

namespace calve {
namespace {

[[noreturn]] void FailPastEnd(const InputFile& file, int64_t offset, int64_t length) {
  Fail(ErrorKind::kInvalid, "{} is truncated or corrupt: it has {} bytes, but {} are wanted at offset {}",
       file.location(), file.size(), length, offset);
}

}  // namespace

void InputFile::ReadExactly(int64_t offset, std::span<char> out) {
  if (offset < 0 || ReadSome(offset, out) != out.size()) FailPastEnd(*this, offset, std::ssize(out));
}

std::string InputFile::Read(int64_t offset, int64_t length) {
  // Checked before allocating, since the range may come from a corrupt file.
  if (offset < 0 || length < 0 || length > size() - offset) FailPastEnd(*this, offset, length);
  std::string bytes(length, '\0');
  ReadExactly(offset, bytes);
  return bytes;
}

std::string Storage::ReadFile(const FileRef& file) {
  const std::unique_ptr<InputFile> input = OpenDecrypted(*this, file);
  return input->Read(0, input->size());
}

void Storage::WriteFile(const std::string& location, std::string_view bytes) {
  const std::unique_ptr<OutputFile> output = Create(location);
  output->Write(bytes);
  output->Close();
}

void Storage::DeleteQuietly(std::span<const std::string> locations) noexcept {
  try {
    if (!locations.empty()) Delete(locations);
  } catch (const std::exception& error) {
    Log(LogLevel::kWarning, Format("an unused file was left behind: {}", error.what()));
  }
}

std::string JoinLocation(std::string_view folder, std::string_view name) {
  return Format("{}{}{}", folder, folder.empty() || folder.ends_with('/') ? "" : "/", name);
}

std::string_view ParentOf(std::string_view location) {
  const size_t slash = location.rfind('/');
  if (slash == std::string_view::npos) return {};
  return location.substr(0, slash == 0 ? 1 : slash);
}

std::string_view FileNameOf(std::string_view location) { return location.substr(location.rfind('/') + 1); }

}  // namespace calve
