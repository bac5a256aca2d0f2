#pragma once

#include <span>
#include <string_view>

#include "server/guards/area.h"
#include "spec/foreign_updates.h"
#include "spec/update.h"

namespace calve {

// Checks the locations that one request names for one table or view. Each check is a refusal if it fails.
class Admission {
 public:
  // `own` is what the table has to itself or shares with its namespace. A client that `may_place_anywhere` can give it
  // any other folder of the warehouse.
  Admission(Area own, Area whole, bool may_place_anywhere);

  void AdmitFolder(std::string_view what, std::string_view location);
  void AdmitFile(std::string_view what, std::string_view location) const;

  // Those that name folders, unless they are the same in `before`.
  void AdmitProperties(const Properties& properties, const Properties& before = {});

  // `base` is null for a table that is being created.
  void AdmitUpdates(std::span<const Update> updates, std::span<const ForeignUpdate> foreign, const TableMetadata* base);

  // All that the metadata of a table to be registered names.
  void AdmitTable(const TableMetadata& table);

  // Where the next metadata file will go. Stored metadata decides that too, and a client may have written over it.
  void CheckMetadataFolder(const std::string& location, const Properties& properties) const;

  // What the table had, and the folders that have been admitted.
  const Area& area() const { return area_; }

 private:
  void AdmitSnapshot(const Snapshot& snapshot) const;

  Area area_;
  Area nameable_;
};

}  // namespace calve
