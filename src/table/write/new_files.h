#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "spec/data_file.h"
#include "storage/storage.h"

namespace calve {

// A failure is logged.
void DeleteDataFiles(Storage& storage, std::span<const DataFile> files);

// Data and delete files that were written for a change. They are deleted with this object, unless an attempt that
// refers to them has landed or still may.
class NewFiles {
 public:
  explicit NewFiles(std::shared_ptr<Storage> storage) : storage_(std::move(storage)) {}
  ~NewFiles() {
    if (claims_ == 0) DeleteDataFiles(*storage_, files_);
  }

  // Any number of threads may add at once.
  void Add(std::vector<DataFile> files);

  const std::vector<DataFile>& files() const { return files_; }

  // For the commit loop: before a swap, and after one that certainly failed.
  void Claim() { ++claims_; }
  void Release() { --claims_; }

 private:
  std::shared_ptr<Storage> storage_;
  std::mutex mutex_;
  std::vector<DataFile> files_;
  int64_t claims_ = 0;
};

}  // namespace calve
