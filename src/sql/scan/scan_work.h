#pragma once

#include <atomic>
#include <duckdb.hpp>
#include <optional>
#include <vector>

#include "sql/scan/table_files.h"
#include "table/scan/task_reader.h"

namespace calve {

// One run of a scan: hands the splits of its files, in order, to DuckDB's threads.
class ScanWork final : public duckdb::GlobalTableFunctionState {
 public:
  // One for each column that DuckDB asks for.
  struct Column {
    const Field* field = nullptr;  // As the table has it. Null where DuckDB needs only the count of rows.
    Field used;                    // As the batches have it.
    int place = 0;                 // In the batches.
    ColumnRange promised;          // To DuckDB's optimizer.
  };

  struct OpenSplit {
    size_t number = 0;
    const DataFile* file = nullptr;
    std::move_only_function<Batch()> next;
  };

  ScanWork(std::shared_ptr<TableFiles> table, const FileSet& files, const duckdb::TableFunctionInitInput& input);

  duckdb::idx_t MaxThreads() const override { return std::max<size_t>(splits_.size(), 1); }

  const std::vector<Column>& columns() const { return columns_; }

  // The next split that may hold a wanted row.
  std::optional<OpenSplit> Take();

  int64_t files_read() const { return files_read_; }
  int64_t rows_read() const { return counts_.rows_read; }

 private:
  struct Split {
    const FileTask* task;
    FileSplit range;
    size_t file;  // Its place in `opened_`.
  };

  Schema ChooseColumns(const FileSet& files, const duckdb::TableFunctionInitInput& input);
  Expression PruningNow(bool tightening) const;

  std::shared_ptr<TableFiles> table_;
  duckdb::optional_ptr<duckdb::TableFilterSet> filters_;
  std::vector<Column> columns_;
  ReadCounts counts_;
  TaskReader reader_;
  Expression pruning_;
  std::vector<Split> splits_;
  std::vector<std::atomic_flag> opened_;
  std::atomic<size_t> next_ = 0;
  std::atomic<int64_t> files_read_ = 0;
};

}  // namespace calve
