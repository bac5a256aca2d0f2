// Storage itself. A request's "table" is a location, and its "catalog" holds the store's properties.
#include <map>
#include <memory>

#include "base/error.h"
#include "driver/driver.h"
#include "storage/name_listing.h"
#include "storage/open_storage.h"

namespace calve::driver {
namespace {

std::vector<StorageGrant> GrantsFromJson(const Json& grants) {
  std::vector<StorageGrant> all;
  for (const auto& [prefix, properties] : grants.items()) {
    all.push_back({.prefix = prefix, .properties = properties.get<StorageProperties>()});
  }
  return all;
}

// "grants" maps prefixes to properties, and "renewed" is what renewing them gives.
std::shared_ptr<Storage> StorageOfRequest(const Request& request) {
  StorageConfig config{.properties = request["catalog"].get<StorageProperties>()};
  if (request.Has("grants")) config.grants = GrantsFromJson(request["grants"]);
  if (request.Has("renewed")) config.renew = [grants = GrantsFromJson(request["renewed"])] { return grants; };
  return OpenStorage(std::move(config), SystemRuntime());
}

std::string BytesOfRequest(const Request& request) { return FromHex(request.Text("hex")).value_or(""); }

Json FileInfoToJson(const FileInfo& file) {
  return {{"location", file.location},
          {"size", file.size},
          {"modified_ns", file.modified_ns},
          {"is_folder", file.is_folder}};
}

// Writes the bytes so many "times" to each of the location and those "beside" it, by turns.
Json WriteToStore(const Request& request) {
  const std::shared_ptr<Storage> storage = StorageOfRequest(request);
  const std::string bytes = BytesOfRequest(request);
  std::vector<std::unique_ptr<OutputFile>> files;
  files.push_back(storage->Create(request.Text("table")));
  for (const auto& other : request.Get<std::vector<std::string>>("beside")) files.push_back(storage->Create(other));
  for (int round = request.Get("times", 1); round > 0; --round) {
    for (const auto& file : files) file->Write(bytes);
  }
  if (request.Get("close", true)) {
    for (const auto& file : files) file->Close();
  }
  return files.front()->position();
}

// Reads "ranges" of [offset, length]. With "keep", the next request goes on with the same open file.
Json ReadFromStore(const Request& request) {
  static std::unique_ptr<InputFile> kept;
  std::unique_ptr<InputFile> file = std::move(kept);
  if (!file) {
    file = StorageOfRequest(request)->Open(
        {.location = request.Text("table"), .length = request.Optional<int64_t>("length")});
  }
  std::vector<ByteRange> ranges;
  for (const Json& range : request["ranges"]) ranges.push_back({range[0], range[1]});
  if (request.Get("prefetch", false)) file->Prefetch(ranges);
  Json result = {{"size", file->size()}, {"info", FileInfoToJson(file->Stat())}, {"pieces", Json::array()}};
  for (const ByteRange range : ranges) {
    std::string bytes(range.length, '\0');
    bytes.resize(file->ReadSome(range.offset, bytes));
    // Only the ends of a long piece, which keeps the answer small.
    constexpr size_t kEnd = 2048;
    const size_t count = bytes.size();
    if (count > 2 * kEnd) bytes.erase(kEnd, count - (2 * kEnd));
    result["pieces"].push_back({count, ToHex(bytes)});
  }
  if (request.Get("keep", false)) kept = std::move(file);
  return result;
}

Json ListStore(const Request& request) {
  Json files = Json::array();
  for (const FileInfo& file :
       ListStartingWith(*StorageOfRequest(request), request.Text("table"), request.Get<std::string>("start"))) {
    files.push_back(FileInfoToJson(file));
  }
  return files;
}

Handler Acting(std::function<void(Storage&, const std::string&, const Request&)> act) {
  return [act = std::move(act)](const Request& request) {
    act(*StorageOfRequest(request), request.Text("table"), request);
    return Json();
  };
}

const Handlers kStorageHandlers = {
    {"store_write", WriteToStore},
    {"store_read", ReadFromStore},
    {"store_list", ListStore},
    {"store_stat",
     [](const Request& request) {
       const std::optional<FileInfo> file = StorageOfRequest(request)->Stat(request.Text("table"));
       return file ? FileInfoToJson(*file) : Json();
     }},
    {"store_create_if_absent",
     [](const Request& request) {
       return Json(StorageOfRequest(request)->CreateIfAbsent(request.Text("table"), BytesOfRequest(request)));
     }},
    {"store_replace", Acting([](Storage& storage, const std::string& location, const Request& request) {
       storage.Replace(location, BytesOfRequest(request));
     })},
    {"store_delete", Acting([](Storage& storage, const std::string& /*location*/, const Request& request) {
       storage.Delete(request.Get<std::vector<std::string>>("locations"));
     })},
    {"store_create_folder", Acting([](Storage& storage, const std::string& location, const Request& /*request*/) {
       storage.CreateFolder(location);
     })},
    {"store_delete_empty_folders", Acting([](Storage& storage, const std::string& location,
                                             const Request& /*request*/) { storage.DeleteEmptyFolders(location); })},
};

}  // namespace
}  // namespace calve::driver
