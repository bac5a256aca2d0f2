#pragma once

#include <memory>

#include "stream/ingest.h"
#include "stream/progress/progress.h"
#include "stream/source/source.h"
#include "table/table.h"

namespace calve {

// The stream under which a table's dead letters are retried.
inline constexpr std::string_view kRetryStream = "dead-letters";

// The letters that the table has now, in the order of their numbers. Its position is the last number taken. What
// `overrides` sets takes the place of what was detected when a letter was written.
std::unique_ptr<Source> OpenRetrySource(const Table& table, const FormatOptions& overrides);

// Sets the key, version and metadata as the table's stream had them. For a keyed table with no version, a retry is a
// kUsage error unless the options insist.
void CompleteRetryOptions(const Table& table, IngestOptions& options);

// The progress that an overwrite starts from. The table's letters belong to the rows that it replaces, so no retry may
// take them. All must have been published.
Progress ProgressPastLetters(const Table& table);

// Deletes the letters that have been retried: each is in the table now, or has become a new letter.
void DeleteRetriedLetters(const Table& table);

}  // namespace calve
