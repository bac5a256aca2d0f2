#pragma once

#include <optional>
#include <string>

#include "table/table.h"

namespace calve {

// Moves the letters that the table's last commits name into its dead-letter table, exactly once however many processes
// try and wherever they crash. It must run before a commit that names other letters for `stream`, or drops its
// progress. With no stream, it does so for all.
void PublishLetters(const Table& table, const std::optional<std::string>& stream);

// The table's dead-letter table, which need not exist. One with other columns is a kInvalid error.
Table LetterTableOf(const Table& table);

// The highest number given to a letter.
int64_t LastLetterNumber(const Table& letters);

}  // namespace calve
