#include "data/fanout_writer.h"

#include <arrow/record_batch.h>

#include <algorithm>
#include <map>
#include <ranges>

#include "base/error.h"
#include "data/data_locations.h"
#include "data/file_writer.h"
#include "data/metrics.h"
#include "data/required_columns.h"
#include "data/row_pool.h"
#include "spec/encryption.h"
#include "storage/background_closer.h"
#include "storage/encryption/gcm_stream.h"
#include "storage/encryption/key_service.h"

// A partition's rows wait in a pool until there are enough to be worth a file. A few busy partitions then stream:
// their rows are encoded as they come, and held only compressed. All others stay in the pool until memory runs short,
// when the largest leave it as whole groups of rows.
namespace calve {
namespace {

constexpr size_t kMostOpenFiles = 64;
constexpr int64_t kMostGroupRows = int64_t{1} << 20;
constexpr int64_t kRowsBetweenSizeChecks = 4096;
constexpr int64_t kWorthStreamingBytes = int64_t{1} << 20;
constexpr int64_t kStreamingBytesPerColumn = int64_t{512} << 10;  // The budget that allows one streaming partition.
constexpr int64_t kIdleAfterBatches = 32;

int64_t CountPrimitives(const Schema& schema) {
  int64_t count = 0;
  ForEachField(schema.fields, [&](const Field& field) { count += field.type.is_nested() ? 0 : 1; });
  return std::max<int64_t>(count, 1);
}

// A file whose key could not be committed would be of no use.
FileKey NewKeyFor(const WriteTarget& target) {
  RequireKeyService(*target.storage, MasterKeyOf(target.properties));
  return NewFileKey(DataKeyBytesOf(target.properties));
}

std::vector<Batch> CutIntoPieces(const std::vector<Batch>& batches) {
  std::vector<Batch> pieces;
  for (const Batch& batch : batches) {
    for (int64_t row = 0; row < batch->num_rows(); row += kRowsBetweenSizeChecks) {
      pieces.push_back(batch->num_rows() <= kRowsBetweenSizeChecks ? batch : batch->Slice(row, kRowsBetweenSizeChecks));
    }
  }
  return pieces;
}

}  // namespace

class FanoutWriter::State {
 public:
  State(WriteTarget target, std::string name_prefix, int64_t memory_bytes)
      : target_(std::move(target)),
        target_file_bytes_(GetPositive(target_.properties, "write.target-file-size-bytes", int64_t{512} << 20)),
        budget_(memory_bytes - (memory_bytes / 4)),  // The rest is for draining the pool.
        most_streaming_(memory_bytes / (CountPrimitives(target_.schema) * kStreamingBytesPerColumn)),
        factory_(MakeFileWriterFactory(target_.schema, target_.properties)),
        metrics_(target_.schema, target_.properties),
        locations_(target_, std::move(name_prefix)),
        partitioner_(target_.schema, target_.spec),
        pool_(std::min(memory_bytes / 16, int64_t{16} << 20)) {}

  ~State() {
    closer_.Settle();
    std::vector<std::string> locations;
    locations.reserve(finished_.size());
    for (DataFile& file : finished_) locations.push_back(std::move(file.location));
    if (!locations.empty()) target_.storage->DeleteQuietly(locations);  // A writer that only checks has no storage.
  }

  void Write(const Batch& batch, RowPartitions* noted) {
    Assert(batch->num_columns() == std::ssize(target_.schema.fields), "a batch has the writer's columns");
    if (batch->num_rows() == 0) return;
    CheckRequired(*batch, target_.schema);
    Change([&] {
      ++batches_;
      Route(batch, noted);
      while (pool_.memory() + FileMemory() > budget_ && (pool_.memory() > 0 || !open_.empty())) ReleaseMemory();
    });
  }

  std::vector<DataFile> Close(std::vector<PartitionNumber>* noted) {
    Change([&] {
      pool_.Drain(pool_.Largest(INT64_MAX), [&](PartitionNumber partition, const auto& rows, int64_t bytes) {
        WriteRows(partition, rows, bytes, IsStreaming(partition));
        if (open_.contains(partition)) Finish(partition);
      });
      while (!open_.empty()) Finish(open_.begin()->first);
      closer_.Await();
    });
    if (noted != nullptr) *noted = finished_partitions_;
    finished_partitions_.clear();
    return std::exchange(finished_, {});
  }

 private:
  struct OpenFile {
    std::unique_ptr<FileWriter> writer;
    std::string location;
    std::optional<FileKey> key;
    int64_t rows = 0;
    int64_t group_rows = 0;
    NanCounts nans;
    int64_t last_batch = 0;
    bool streaming = false;
  };

  // A failure part way loses rows, so no later call may succeed.
  template <typename Work>
  void Change(const Work& work) {
    if (failure_) std::rethrow_exception(failure_);
    try {
      work();
    } catch (...) {
      failure_ = std::current_exception();
      throw;
    }
  }

  void Route(Batch rows, RowPartitions* noted) {
    RowPartitions partitions = partitioner_.Assign(*rows);
    if (noted != nullptr) *noted = partitions;
    const PartitionNumber first = partitions.front();
    const bool alone = partitions.size() == 1;
    if (alone && IsStreaming(first) && pool_.BytesOf(first) == 0) {
      WriteRows(first, {std::move(rows)}, 0, /*stream=*/true);
      return;
    }
    pool_.Add(std::move(rows), std::move(partitions));
    if (alone && ClaimStreaming(first, pool_.BytesOf(first))) Drain({first});
  }

  void Drain(const std::vector<PartitionNumber>& partitions) {
    // The pool's memory comes back only at the end, while the files grow from the start.
    const int64_t for_files = std::max(budget_ - pool_.memory(), int64_t{0}) + (budget_ / 4);
    pool_.Drain(partitions, [&](PartitionNumber partition, const auto& rows, int64_t bytes) {
      WriteRows(partition, rows, bytes, ClaimStreaming(partition, bytes));
      while (FileMemory() > for_files) ShrinkLargestFile();
    });
  }

  bool IsStreaming(PartitionNumber partition) const {
    const auto file = open_.find(partition);
    return file != open_.end() && file->second.streaming;
  }

  // Whether the partition may stream. It takes the place of one that has gone quiet.
  bool ClaimStreaming(PartitionNumber partition, int64_t waiting_bytes) {
    if (IsStreaming(partition)) return true;
    if (waiting_bytes < kWorthStreamingBytes) return false;
    int64_t streaming = 0;
    for (auto& [other, file] : open_) {
      const bool idle = batches_ - file.last_batch > kIdleAfterBatches && pool_.BytesOf(other) < kWorthStreamingBytes;
      if (file.streaming && idle) StopStreaming(file);
      streaming += file.streaming ? 1 : 0;
    }
    return streaming < most_streaming_;
  }

  static void StopStreaming(OpenFile& file) {
    file.writer->EndGroup();
    file.group_rows = 0;
    file.streaming = false;
  }

  // `bytes` is the size of the rows in memory. It matters only if they do not stream.
  void WriteRows(PartitionNumber partition, const std::vector<Batch>& rows, int64_t bytes, bool stream) {
    const std::vector<Batch> pieces = CutIntoPieces(rows);
    int64_t count = 0;
    for (const Batch& piece : pieces) count += piece->num_rows();
    for (std::span<const Batch> rest = pieces; !rest.empty();) {
      OpenFile& file = FileFor(partition);
      const auto taken = rest.first(stream ? 1 : PiecesInGroup(file, rest, 1 + (bytes / count)));
      if (stream) {
        Append(file, taken.front());
      } else {
        file.writer->WriteGroup(taken);
      }
      for (const Batch& piece : taken) {
        file.rows += piece->num_rows();
        metrics_.CountNans(*piece, file.nans);
      }
      file.last_batch = batches_;
      if (file.writer->size() >= target_file_bytes_) Finish(partition);
      rest = rest.subspan(taken.size());
    }
  }

  void Append(OpenFile& file, const Batch& rows) const {
    if (file.group_rows + rows->num_rows() > kMostGroupRows || file.writer->group_size() >= factory_->group_bytes()) {
      StopStreaming(file);
    }
    file.streaming = true;
    file.group_rows += rows->num_rows();
    file.writer->Append(rows);
  }

  // The encoded size is not known yet, so this goes by the size in memory, which is seldom smaller.
  size_t PiecesInGroup(const OpenFile& file, std::span<const Batch> pieces, int64_t row_bytes) const {
    const int64_t room = std::max(target_file_bytes_ - file.writer->size(), target_file_bytes_ / 4);
    const int64_t most_rows = std::min(kMostGroupRows, std::min(room, factory_->group_bytes()) / row_bytes);
    size_t count = 1;
    for (int64_t rows = pieces.front()->num_rows(); count < pieces.size(); ++count) {
      rows += pieces[count]->num_rows();
      if (rows > most_rows) break;
    }
    return count;
  }

  OpenFile& FileFor(PartitionNumber partition) {
    if (const auto file = open_.find(partition); file != open_.end()) return file->second;
    if (open_.size() >= kMostOpenFiles) {
      // Among those last written at the same moment, the smallest is the least likely to be needed again.
      Finish(std::ranges::min_element(open_, {}, [](const auto& entry) {
               return std::pair(entry.second.last_batch, entry.second.rows);
             })->first);
    }
    OpenFile file{.location = locations_.Next(partitioner_.partitions()[partition], factory_->format())};
    if (MasterKeyOf(target_.properties).empty()) {
      file.writer = factory_->Open(closer_.Defer(target_.storage->Create(file.location)));
    } else {
      file.key = NewKeyFor(target_);
      file.writer = factory_->OpenEncrypted(closer_.Defer(target_.storage->Create(file.location)), *file.key);
    }
    return open_.emplace(partition, std::move(file)).first->second;
  }

  void Finish(PartitionNumber partition) {
    OpenFile file = std::move(open_.extract(partition).mapped());
    WrittenFile written = file.writer->Close();
    if (file.key) {
      if (factory_->format() != FileFormat::kParquet) written.size = EncryptedStreamLength(written.size);
      file.key->file_length = written.size;
    }
    finished_.push_back({.location = std::move(file.location),
                         .format = factory_->format(),
                         .spec_id = target_.spec.id,
                         .partition = partitioner_.partitions()[partition],
                         .record_count = file.rows,
                         .file_size = written.size,
                         .key_metadata = file.key ? SerializeFileKey(*file.key) : "",
                         .split_offsets = std::move(written.split_offsets)});
    finished_partitions_.push_back(partition);
    finished_.back().metrics = metrics_.Summarize(written.columns, file.nans);
  }

  int64_t FileMemory() const {
    int64_t bytes = 0;
    for (const OpenFile& file : open_ | std::views::values) bytes += file.writer->memory();
    return bytes;
  }

  void ReleaseMemory() {
    if (FileMemory() > pool_.memory()) {
      ShrinkLargestFile();
    } else {
      Drain(pool_.Largest(1 + (pool_.memory() / 2)));
    }
  }

  void ShrinkLargestFile() {
    auto& [partition, file] =
        *std::ranges::max_element(open_, {}, [](const auto& entry) { return entry.second.writer->memory(); });
    if (file.streaming) {
      StopStreaming(file);
    } else {
      Finish(partition);
    }
  }

  WriteTarget target_;
  int64_t target_file_bytes_;
  int64_t budget_;
  int64_t most_streaming_;
  std::unique_ptr<FileWriterFactory> factory_;
  MetricsPlan metrics_;
  DataLocations locations_;
  Partitioner partitioner_;
  RowPool pool_;
  BackgroundCloser closer_;
  std::map<PartitionNumber, OpenFile> open_;
  std::vector<DataFile> finished_;
  std::vector<PartitionNumber> finished_partitions_;
  int64_t batches_ = 0;
  std::exception_ptr failure_;
};

void CheckWriteProperties(const Properties& properties) {
  // A writer reads every setting when it is made, and touches storage only once it has rows.
  const Schema any_schema{.fields = {{.id = 1, .name = "column", .type = Primitive(TypeId::kLong)}}};
  const FanoutWriter probe({.properties = properties, .schema = any_schema}, "", 0);
}

FanoutWriter::FanoutWriter(WriteTarget target, std::string name_prefix, int64_t memory_bytes)
    : state_(std::make_unique<State>(std::move(target), std::move(name_prefix), memory_bytes)) {}

FanoutWriter::~FanoutWriter() = default;

void FanoutWriter::Write(const Batch& batch, std::vector<uint32_t>* partitions) { state_->Write(batch, partitions); }

std::vector<DataFile> FanoutWriter::Close(std::vector<uint32_t>* partitions) { return state_->Close(partitions); }

}  // namespace calve
