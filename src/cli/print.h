#pragma once

#include <exception>
#include <string>
#include <string_view>
#include <vector>

#include "data/output/row_writer.h"
#include "stream/report/result_row.h"

// Results, on standard output.
namespace calve {

// The reader has gone, as `head` does when it has enough. The program ends without a word.
struct OutputClosed : std::exception {};

// Unbuffered. Throws OutputClosed, or a kIo error for any other failure.
void Print(std::string_view bytes);

// A writer of batches to standard output. A binary form on a terminal is a kUsage error.
std::unique_ptr<RowWriter> PrintBatches(OutputForm form, const Schema& schema);

// A value as the aligned table shows it, before escaping.
std::string CellText(const ResultRow& cell);

// A few rows, each an object. JSON Lines shows all their keys; the aligned table shows `columns`.
void PrintRows(OutputForm form, const std::vector<std::string>& columns, const std::vector<ResultRow>& rows);

}  // namespace calve
