#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "maintenance/check/findings.h"
#include "spec/manifest.h"

// The parts of CheckTable().
namespace calve {

// What the metadata file must meet, beyond what it takes to load it.
void CheckMetadata(const Table& table, Findings& findings);

// Statistics files, and the files of Calve's own that streams' progress names.
void CheckSideFiles(const Table& table, Findings& findings);

// Manifest lists, manifests and the files that they name. Fills in the report's counts.
void CheckSnapshots(const Table& table, bool deep, Findings& findings, CheckReport& report);

// An entry by itself, and a manifest's entries against its line in the list.
void CheckEntries(const TableMetadata& table, const ManifestFile& manifest, const std::vector<ManifestEntry>& entries,
                  const Suspect& suspect);

// As a < b, but false where bounds tell nothing: for NaN, and between the two zeros.
bool IsBelowBound(const Value& a, const Value& b);

// Reads a data file or a file of equality deletes.
void CheckRows(const Table& table, const Schema& schema, const DataFile& file, const Suspect& suspect);

// Reads a position delete file or a deletion vector. `rows_in` knows the data files of the kept snapshots.
using RowsInFile = std::function<std::optional<int64_t>(const std::string& location)>;
void CheckPositions(const Table& table, const DataFile& deletes, const RowsInFile& rows_in, const Suspect& suspect);

// That no two live rows of the current snapshot share a key.
void CheckKeys(const Table& table, const std::vector<FieldId>& key, int64_t memory_limit, Findings& findings);

}  // namespace calve
