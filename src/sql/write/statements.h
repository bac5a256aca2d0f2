#pragma once

#include <string>

#include "sql/write/destination.h"

// One try at each kind of statement. Each returns what to tell the user.
namespace calve {

std::string Perform(const WriteJob& job, const InsertForm& insert);
std::string Perform(const WriteJob& job, const TruncateForm& truncate);
std::string Perform(const WriteJob& job, const FilteredForm& form);
std::string Perform(const WriteJob& job, const MergeForm& merge);

// Writes the rows of the job's statement, which is a query of the table's columns.
std::shared_ptr<NewFiles> WriteQueryRows(const WriteJob& job);

}  // namespace calve
