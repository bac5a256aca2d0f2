#include "data/arrow_io.h"

#include <arrow/buffer.h>

#include <algorithm>
#include <new>

#include "data/arrow_status.h"
#include "storage/location.h"

namespace calve {

Error FileErrorRelay::Explain(const std::exception& cause) const {
  if (error_) return *error_;
  if (const auto* error = dynamic_cast<const Error*>(&cause)) return error->At(context_);
  if (dynamic_cast<const std::bad_alloc*>(&cause) != nullptr)
    return Error(ErrorKind::kIo, "out of memory").At(context_);
  return Error(ErrorKind::kInvalid, std::string(Trim(cause.what()))).At(context_);
}

ArrowInput::ArrowInput(std::unique_ptr<InputFile> file)
    : FileErrorRelay(Format("cannot read {}", file->location())), file_(std::move(file)) {}

arrow::Status ArrowInput::Seek(int64_t position) {
  if (position < 0 || position > file_->size()) return arrow::Status::Invalid("an offset lies outside the file");
  position_ = position;
  return arrow::Status::OK();
}

arrow::Result<int64_t> ArrowInput::Read(int64_t length, void* out) {
  length = std::clamp<int64_t>(length, 0, file_->size() - position_);
  ARROW_RETURN_NOT_OK(
      Relay([&] { file_->ReadExactly(position_, {static_cast<char*>(out), static_cast<size_t>(length)}); }));
  position_ += length;
  return length;
}

arrow::Result<std::shared_ptr<arrow::Buffer>> ArrowInput::Read(int64_t length) {
  length = std::clamp<int64_t>(length, 0, file_->size() - position_);
  ARROW_ASSIGN_OR_RAISE(std::shared_ptr<arrow::Buffer> buffer, arrow::AllocateBuffer(length));
  ARROW_RETURN_NOT_OK(Read(length, buffer->mutable_data()));
  return buffer;
}

arrow::Status ArrowInput::WillNeed(const std::vector<arrow::io::ReadRange>& ranges) {
  std::vector<ByteRange> ours;
  ours.reserve(ranges.size());
  for (const arrow::io::ReadRange& range : ranges) ours.push_back({range.offset, range.length});
  return Relay([&] { file_->Prefetch(ours); });
}

bool ArrowInput::is_remote() const { return IsRemote(file_->location()); }

ArrowOutput::ArrowOutput(std::unique_ptr<OutputFile> file)
    : FileErrorRelay(Format("cannot write {}", file->location())), file_(std::move(file)) {}

arrow::Status ArrowOutput::Write(const void* bytes, int64_t length) {
  return Relay([&] { file_->Write({static_cast<const char*>(bytes), static_cast<size_t>(length)}); });
}

void ArrowOutput::Finish() {
  Guard([&] { Check(Relay([&] { file_->Close(); })); });
}

}  // namespace calve
