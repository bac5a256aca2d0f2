#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/runtime.h"
#include "catalog/catalog.h"
#include "spec/metadata_serializer.h"

namespace calve {

// A catalog that keeps only a pointer to each table's metadata file, and so must make the next version itself. A back
// end supplies the pointer and its swap.
class FileCatalog : public Catalog {
 public:
  std::optional<TableVersion> Load(const TableName& name, const TableVersion* known) override;
  CommitResult Commit(const TableName& name, const CommitRequest& request, const TableVersion* known) final;
  CommitResult CommitAll(const std::vector<TableCommit>& commits) final;
  std::optional<StoredView> LoadView(const TableName& name) final;
  void PutView(const TableName& name, const StoredView* base, const ViewVersion& version, const Schema& schema,
               const Properties& properties) final;

  // The rest is for a server, whose clients ask for more than Calve's own writers do, and are not trusted.

  // Sees a table's next version before anything is written, with the old metadata files that will then be deleted. It
  // may change either, or throw to refuse the commit.
  using Review = std::function<void(const TableName& name, const TableVersion* base, TableMetadata& next,
                                    std::vector<std::string>& obsolete)>;
  CommitResult CommitReviewed(const TableName& name, const CommitRequest& request, const TableVersion* known,
                              const Review& review);
  CommitResult CommitAllReviewed(const std::vector<TableCommit>& commits, const Review& review);

  // A back end with views overrides this, LocateView(), SwapView(), ListViews(), DropView() and RenameView().
  virtual bool HoldsViews() const { return false; }

  // As PutView(), with the whole of the view's next metadata. Both are only for a catalog that HoldsViews().
  StoredView StoreView(const TableName& name, const StoredView* base, ViewMetadata next);
  void RegisterView(const TableName& name, const StoredView& view);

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

  // Throws if a metadata file that has just been read contradicts what the catalog knows of the table.
  virtual void CheckLoaded(const TableName& /*name*/, const TableVersion& /*table*/) {}

  // Whether two tables, one after the other, can have a metadata file at one location.
  virtual bool ReusesLocations() const { return false; }

  // Gives a table that is being created the properties that this catalog needs.
  virtual void CompleteNewTable(TableMetadata& /*table*/) const {}

  // Stores `next` and makes it current if `base` still is; a null `base` if the table is still absent. Unless the
  // outcome is applied or unknown, it leaves no file behind.
  virtual Swapped Publish(const TableName& name, const TableVersion* base, const TableMetadata& next) = 0;

  // Whether Load() has found this version current so lately that a commit need not look again.
  virtual bool WasJustSeen(const TableVersion& /*version*/) { return false; }

  // What follows a Publish() that was applied. It must not fail.
  virtual void Announce(const std::string& /*location*/) {}

  // One table's part in a commit.
  struct Step {
    const TableName& name;
    const TableVersion* base;
    const TableMetadata& next;
  };

  // For a back end that CommitsManyTables(): as Publish(), for all or none. They come sorted by name.
  virtual Swapped PublishAll(std::span<const Step> steps);

  virtual std::optional<std::string> LocateView(const TableName& /*name*/) { return std::nullopt; }

  // Points the name at `location`, where `next` has been written, if `base` is still current; a null `base` if no table
  // or view has the name. False if not. Doubt is a kOutcomeUnknown error.
  virtual bool SwapView(const TableName& name, const StoredView* base, const ViewMetadata& next,
                        const std::string& location);

  // Writes each step's metadata file, and has `swap` make them current: false is a lost race, and a kOutcomeUnknown
  // error is doubt. The files are deleted if it certainly was not applied. The result's location is the first file's.
  Swapped WriteAndSwap(std::span<const Step> steps,
                       const std::function<bool(std::span<const std::string> locations)>& swap) const;

  // Whether the table is at `location` or has passed through it. Ask before taking a server's refusal for a lost race:
  // a proxy, or the server itself, may have sent the swap twice. Not being able to tell is a kOutcomeUnknown error.
  bool HasLanded(const TableName& name, const std::string& location, bool is_new);
  bool ViewHasLanded(const TableName& name, const std::string& location);

  // Writes `next` durably as "<version>-<uuid>.metadata.json" and returns the location.
  std::string WriteMetadataFile(const TableVersion* base, const TableMetadata& next) const;

  std::string Serialize(const TableMetadata& next, bool gzip) const { return serializer_.Serialize(next, gzip); }

  static bool WantsGzip(const TableMetadata& metadata);

  const Runtime& runtime() const { return runtime_; }
  const std::shared_ptr<Storage>& storage() const { return storage_; }

 private:
  // The version of a table that a commit would make.
  struct Successor {
    TableName name;
    std::optional<TableVersion> current;
    std::shared_ptr<TableMetadata> next;
    std::vector<std::string> obsolete;  // Metadata files to delete once it is applied.

    const TableVersion* base() const { return current ? &*current : nullptr; }
  };

  // The part of WriteAndSwap() that follows the writing.
  Swapped SwapTo(std::span<const std::string> written, const std::function<bool()>& swap) const;

  // Nothing, with the `reason`, if the request does not fit the current version.
  std::optional<Successor> Succeed(const TableName& name, const CommitRequest& request, const TableVersion* known,
                                   const Review& review, std::string& reason);

  // Where the file that follows `base_location` goes; an empty one if it is the first.
  std::string NextMetadataLocation(const std::string& home, const Properties& properties,
                                   std::string_view base_location, bool gzip) const;

  std::shared_ptr<Storage> storage_;
  Runtime runtime_;
  mutable MetadataSerializer serializer_;
};

}  // namespace calve
