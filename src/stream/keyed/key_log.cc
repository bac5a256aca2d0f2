#include "stream/keyed/key_log.h"

#include <algorithm>
#include <utility>

#include "storage/encryption/sealing.h"
#include "stream/keyed/binary_form.h"
#include "stream/keyed/file_json.h"

namespace calve {
namespace {

constexpr int kKeyLogVersion = 1;
constexpr std::string_view kKeyLogMagic = "calve-keys-1";

// Reads or writes the piece's arrays, in their order in a segment.
template <typename Codec, typename Piece>
void CodeArrays(Codec& codec, Piece& piece) {
  codec.Array(piece.kinds);
  for (auto* strings : {&piece.keys, &piece.versions}) {
    codec.Array(strings->bytes);
    codec.Array(strings->ends);
  }
  codec.Array(piece.places);
  codec.Array(piece.patch_places);
}

std::vector<KeyLogPiece> ReadLogSegment(Storage& storage, const std::string& location) {
  const std::string bytes = ReadUnsealed(storage, {.location = location});
  std::vector<KeyLogPiece> pieces;
  for (BinaryReader reader(bytes, kKeyLogMagic, location); !reader.at_end();) {
    KeyLogPiece& piece = pieces.emplace_back();
    CodeArrays(reader, piece);
    piece.patches.resize(piece.patch_places.size());
    for (LoggedPatch& patch : piece.patches) {
      reader.Array(patch.unchanged);
      patch.follows_delete = reader.Number() != 0;
      reader.Array(patch.old_key);
    }
  }
  return pieces;
}

StreamJson FilesToJson(const std::vector<DataFile>& files) {
  StreamJson json = StreamJson::array();
  for (const DataFile& file : files) json.push_back(FileToJson(file));
  return json;
}

}  // namespace

int64_t KeyLogPiece::memory() const {
  size_t bytes = sizeof(KeyLogPiece) + kinds.size() + ((places.size() + patch_places.size()) * sizeof(RowPlace));
  for (const ByteStrings* strings : {&keys, &versions}) {
    bytes += strings->bytes.capacity() + (strings->ends.capacity() * sizeof(uint32_t));
  }
  return static_cast<int64_t>(bytes + (patches.size() * 2 * sizeof(LoggedPatch)));
}

void ForEachPiece(Storage& storage, const KeyLog& log, const std::function<void(const KeyLogPiece&)>& visit) {
  for (const std::string& location : log.segments) std::ranges::for_each(ReadLogSegment(storage, location), visit);
  std::ranges::for_each(log.pieces, visit);
}

void WriteLogSegment(Storage& storage, const std::string& master_id, const std::string& location,
                     std::span<const KeyLogPiece> pieces) {
  BinaryWriter writer(kKeyLogMagic);
  for (const KeyLogPiece& piece : pieces) {
    CodeArrays(writer, piece);
    for (const LoggedPatch& patch : piece.patches) {
      writer.Array(patch.unchanged);
      writer.Number(patch.follows_delete ? 1 : 0);
      writer.Array(patch.old_key);
    }
  }
  storage.WriteFile(location, SealBytes(storage, master_id, writer.Finish()));
}

std::string StoreKeyLog(Storage& storage, const std::string& master_id, const std::string& location,
                        const KeyLog& log) {
  WriteLogSegment(storage, master_id, location, log.pieces);
  const StreamJson json = {{"version", kKeyLogVersion},
                           {"key", log.key},
                           {"order-by", log.order_by},
                           {"changes", log.changes},
                           {"segments", log.segments},
                           {"lanes", log.lanes},
                           {"patch-files", FilesToJson(log.patch_files)},
                           {"patch-lanes", log.patch_lanes},
                           {"equality-files", FilesToJson(log.equality_files)}};
  return json.dump();
}

KeyLog LoadKeyLog(Storage& storage, const std::string& location, std::string_view json) {
  return ReadVersioned(json, kKeyLogVersion, location, [&](const StreamJson& members) {
    KeyLog log{.key = members.at("key"),
               .order_by = members.at("order-by"),
               .changes = members.at("changes"),
               .segments = members.at("segments"),
               .pieces = ReadLogSegment(storage, location),
               .lanes = members.at("lanes"),
               .patch_lanes = members.at("patch-lanes")};
    for (const StreamJson& file : members.at("patch-files")) log.patch_files.push_back(FileFromJson(file));
    for (const StreamJson& file : members.at("equality-files")) {
      DataFile& deletes = log.equality_files.emplace_back(FileFromJson(file));
      deletes.content = FileContent::kEqualityDeletes;
      deletes.equality_ids = log.key;
    }
    return log;
  });
}

std::vector<std::string> ScratchOf(const KeyLog& log) {
  std::vector<std::string> locations = log.segments;
  for (const DataFile& file : log.patch_files) locations.push_back(file.location);
  return locations;
}

void DeleteFilesOf(Storage& storage, const KeyLog& log) {
  std::vector<std::string> locations = ScratchOf(log);
  for (const DataFile& file : log.equality_files) locations.push_back(file.location);
  if (!locations.empty()) storage.DeleteQuietly(locations);
}

LaneMap::LaneMap(std::span<const DataFile> files, std::span<const uint32_t> lanes, uint32_t first_number) {
  if (lanes.size() > files.size()) Fail(ErrorKind::kInvalid, "a checkpoint has lost some of its files");
  for (uint32_t at = 0; at < lanes.size(); ++at) {
    if (lanes[at] >= lanes_.size()) lanes_.resize(lanes[at] + size_t{1});
    std::vector<Stretch>& lane = lanes_[lanes[at]];
    const int64_t begin = lane.empty() ? 0 : lane.back().end;
    lane.push_back({.file = first_number + at, .begin = begin, .end = begin + files[at].record_count});
  }
}

RowPlace LaneMap::operator()(RowPlace place) const {
  if (place.file < lanes_.size()) {
    const std::vector<Stretch>& lane = lanes_[place.file];
    const auto stretch = std::ranges::upper_bound(lane, int64_t{place.row}, {}, &Stretch::end);
    if (stretch != lane.end()) return {.file = stretch->file, .row = static_cast<uint32_t>(place.row - stretch->begin)};
  }
  Fail(ErrorKind::kInvalid, "a checkpoint's keys name a row that is not in its files");
}

}  // namespace calve
