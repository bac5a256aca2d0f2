#pragma once

#include <arrow/io/interfaces.h>

#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "storage/storage.h"

// Calve's files as Arrow's. Arrow turns a failure into text, so each adapter keeps the Error that Storage threw.
namespace calve {

class FileErrorRelay {
 public:
  explicit FileErrorRelay(std::string context) : context_(std::move(context)) {}

  // Runs library code that uses the file. Storage's Error comes out as it was; any other failure gains the file's name.
  template <typename Work>
  auto Guard(const Work& work) {
    try {
      return work();
    } catch (const std::exception& cause) {
      throw Explain(cause);
    }
  }

 protected:
  template <typename Work>
  arrow::Status Relay(const Work& work) {
    try {
      if (!error_) work();
    } catch (const Error& error) {
      error_ = error;
    }
    return error_ ? arrow::Status::IOError(error_->what()) : arrow::Status::OK();
  }

 private:
  Error Explain(const std::exception& cause) const;

  std::string context_;
  std::optional<Error> error_;
};

class ArrowInput final : public arrow::io::RandomAccessFile, public FileErrorRelay {
 public:
  explicit ArrowInput(std::unique_ptr<InputFile> file);

  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }
  arrow::Result<int64_t> GetSize() override { return file_->size(); }
  arrow::Result<int64_t> Tell() const override { return position_; }
  arrow::Status Seek(int64_t position) override;
  arrow::Result<int64_t> Read(int64_t length, void* out) override;
  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(int64_t length) override;
  arrow::Status WillNeed(const std::vector<arrow::io::ReadRange>& ranges) override;

  // Whether WillNeed() is worth working out.
  bool is_remote() const;

 private:
  std::unique_ptr<InputFile> file_;
  int64_t position_ = 0;
};

// Arrow's Close() does nothing, since its destructors call it on unfinished files. Only Finish() keeps the file.
class ArrowOutput final : public arrow::io::OutputStream, public FileErrorRelay {
 public:
  explicit ArrowOutput(std::unique_ptr<OutputFile> file);

  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }
  arrow::Result<int64_t> Tell() const override { return position(); }
  arrow::Status Write(const void* bytes, int64_t length) override;
  using arrow::io::OutputStream::Write;

  int64_t position() const { return file_->position(); }

  // Makes the file durable. Fails if any write did.
  void Finish();

 private:
  std::unique_ptr<OutputFile> file_;
};

}  // namespace calve
