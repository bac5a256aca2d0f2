// The views of a FileCatalog.
#include "base/error.h"
#include "catalog/file_catalog.h"
#include "catalog/names.h"
#include "spec/view/view_metadata.h"

namespace calve {

std::optional<StoredView> FileCatalog::LoadView(const TableName& name) {
  std::optional<std::string> location = LocateView(name);
  if (!location) return std::nullopt;
  try {
    auto view =
        std::make_shared<const ViewMetadata>(ParseViewMetadata(storage_->ReadFile({.location = *location}), *location));
    return StoredView{.metadata_location = *std::move(location), .metadata = std::move(view)};
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kNotFound) throw;
    Fail(ErrorKind::kInvalid, "the metadata file of {} is missing: {}. Restore it, or drop the view", ToString(name),
         *location);
  }
}

void FileCatalog::PutView(const TableName& name, const StoredView* base, const ViewVersion& version,
                          const Schema& schema, const Properties& properties) {
  if (!HoldsViews()) {
    Catalog::PutView(name, base, version, schema, properties);
    return;
  }
  ViewMetadata view = base != nullptr
                          ? *base->metadata
                          : ViewMetadata{.uuid = runtime_.random->Uuid(), .location = SiteFor(name).location};
  for (const auto& [key, value] : properties) view.properties[key] = value;
  ViewVersion stamped = version;
  if (stamped.timestamp_ms == 0) stamped.timestamp_ms = runtime_.clock->WallMillis();
  StoreView(name, base, WithCurrentVersion(std::move(view), std::move(stamped), schema));
}

StoredView FileCatalog::StoreView(const TableName& name, const StoredView* base, ViewMetadata next) {
  const auto metadata = std::make_shared<const ViewMetadata>(std::move(next));
  const ViewMetadata& view = *metadata;
  const bool gzip = ToLower(GetString(view.properties, "write.metadata.compression-codec")) == "gzip";
  const std::string location =
      NextMetadataLocation(view.location, view.properties, base != nullptr ? base->metadata_location : "", gzip);
  storage_->WriteFile(location, SerializeViewMetadata(view, gzip));
  const Swapped swapped = SwapTo({&location, 1}, [&] { return SwapView(name, base, view, location); });
  if (swapped.outcome == Outcome::kApplied) return {.metadata_location = location, .metadata = metadata};
  if (swapped.outcome == Outcome::kRejected) {
    if (base == nullptr) FailNameTaken(name);
    Fail(ErrorKind::kConflict, "the view {} has been replaced or dropped meanwhile", Quote(ToString(name)));
  }
  std::string cause = swapped.reason;
  try {
    if (LocateView(name) == location) return {.metadata_location = location, .metadata = metadata};
  } catch (const Error& error) {
    cause = error.what();
  }
  Fail(ErrorKind::kOutcomeUnknown, "the view {} may or may not have been stored: {}", Quote(ToString(name)), cause);
}

void FileCatalog::RegisterView(const TableName& name, const StoredView& view) {
  if (!SwapView(name, nullptr, *view.metadata, view.metadata_location)) FailNameTaken(name);
}

bool FileCatalog::ViewHasLanded(const TableName& name, const std::string& location) try {
  return LocateView(name) == location;
} catch (const Error& error) {
  throw Error(ErrorKind::kOutcomeUnknown, error.what());
}

bool FileCatalog::SwapView(const TableName& /*name*/, const StoredView* /*base*/, const ViewMetadata& /*next*/,
                           const std::string& /*location*/) {
  AbortOnBrokenInvariant("a catalog that holds views can swap them", std::source_location::current());
}

}  // namespace calve
