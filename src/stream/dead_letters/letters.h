#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "data/fanout_writer.h"
#include "stream/format/input_format.h"
#include "stream/progress/progress.h"
#include "table/table.h"

// Bad records, kept. A checkpoint's letters are staged in a file of their own that its commit names.
namespace calve {

// The columns of a dead-letter table, in order. Their field ids are one more.
enum LetterColumn : uint8_t {
  kLetterNumber,
  kLetterTime,
  kLetterStream,
  kLetterSource,
  kLetterLine,
  kLetterPosition,
  kLetterReason,
  kLetterRaw,
  kLetterText,
  kLetterFormat
};

const Schema& LetterSchema();

TableName LetterTableName(const TableName& table);

struct Letter {
  std::string source;
  int64_t line = 0;
  int64_t position = 0;  // The byte, or in a typed format the row, at which the record starts.
  std::string reason;
  std::string raw;
  std::shared_ptr<const InputFormat> format;
};

// Writes the letters of one checkpoint. Destroyed without Close(), it leaves nothing behind.
class LetterWriter {
 public:
  LetterWriter(std::shared_ptr<Storage> storage, const Properties& of_table, std::string folder, std::string stream,
               Runtime runtime);
  ~LetterWriter();

  void Add(const Letter& letter);
  int64_t count() const { return count_; }

  // Nothing if there was no letter.
  std::optional<StagedLetters> Close();

 private:
  void Flush();

  WriteTarget target_;
  std::string stream_;
  Runtime runtime_;
  std::unique_ptr<FanoutWriter> writer_;
  std::vector<Letter> waiting_;
  size_t waiting_bytes_ = 0;
  int64_t count_ = 0;
};

}  // namespace calve
