#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/runtime.h"
#include "catalog/catalog.h"
#include "spec/metadata_serializer.h"

namespace calve {

// A catalog that keeps only a pointer to each table's metadata file, and so must make the next version itself. A back
// end supplies the pointer and its swap.
class FileCatalog : public Catalog {
 public:
  std::optional<TableVersion> Load(const TableName& name, const TableVersion* known) final;
  CommitResult Commit(const TableName& name, const CommitRequest& request, const TableVersion* known) final;

 protected:
  FileCatalog(std::shared_ptr<Storage> storage, Runtime runtime);

  struct Swapped {
    Outcome outcome = Outcome::kUnknown;
    std::string reason;    // If not applied.
    std::string location;  // Of the new metadata file, if applied.
  };

  static Swapped LostRace() { return {.outcome = Outcome::kRejected, .reason = "another writer committed first"}; }

  // The location of the table's current metadata file.
  virtual std::optional<std::string> Locate(const TableName& name) = 0;

  // Whether two tables, one after the other, can have a metadata file at one location.
  virtual bool ReusesLocations() const { return false; }

  // Stores `next` and makes it current if `base` still is; a null `base` if the table is still absent. Unless the
  // outcome is applied or unknown, it leaves no file behind.
  virtual Swapped Publish(const TableName& name, const TableVersion* base, const TableMetadata& next) = 0;

  // Writes `next` durably as "<version>-<uuid>.metadata.json" and returns the location.
  std::string WriteMetadataFile(const TableVersion* base, const TableMetadata& next) const;

  std::string Serialize(const TableMetadata& next, bool gzip) const { return serializer_.Serialize(next, gzip); }

  static bool WantsGzip(const TableMetadata& metadata);

  const std::shared_ptr<Storage>& storage() const { return storage_; }

 private:
  std::shared_ptr<Storage> storage_;
  Runtime runtime_;
  mutable MetadataSerializer serializer_;
};

}  // namespace calve
