#include "stream/files/open_file.h"

#include <algorithm>

#include "stream/format/csv_rows.h"
#include "stream/format/detection.h"
#include "stream/source/text_stream.h"

namespace calve {
namespace {

constexpr size_t kCheckBlockBytes = size_t{1} << 20;

// The bytes of a file that positions count: its text, or for a format of rows, the file as it is.
struct Contents {
  FileInfo info;
  FormatKind row_format = FormatKind::kAuto;
  std::shared_ptr<TextStream> text;
  std::shared_ptr<ByteStream> stream;
  Fingerprinter seen;

  Contents(Storage& storage, const ListedFile& file, int64_t sample_bytes, const FormatOptions& format, bool may_grow) {
    std::unique_ptr<InputFile> input = storage.Open({.location = file.location});
    info = input->Stat();
    info.size = input->size();
    row_format = format.kind;
    if (row_format == FormatKind::kAuto) row_format = FormatByMagic(input->Read(0, std::min<int64_t>(info.size, 64)));
    if (row_format == FormatKind::kAuto && FormatByName(file.location) >= FormatKind::kParquet) {
      row_format = FormatByName(file.location);  // So that one cut to a few bytes gets its own format's error.
    }
    if (row_format >= FormatKind::kBinary) {
      stream = StreamOfFile(std::move(input));
      return;
    }
    stream = text = std::make_shared<TextStream>(StreamOfFile(std::move(input)), file.info.location, format, may_grow);
    while (!text->Prepare(sample_bytes)) {
    }
  }

  void Feed(int64_t count) {
    for (std::string block; count > 0; count -= std::ssize(block)) {
      block = ReadUpTo(*stream, std::min<size_t>(count, kCheckBlockBytes));
      if (block.empty()) return;
      seen.Add(block, 0);
    }
  }

  // Leaves the stream just after the position.
  Match Pass(const FilePosition& position, Scrutiny scrutiny) {
    FilePosition& found = seen.position();
    const int64_t edge = std::min<int64_t>(position.bytes, kFingerprintBytes);
    Feed(edge);
    if (found.bytes < edge) return Match::kTooShort;
    if (found.head_checksum != position.head_checksum) return Match::kDiffers;
    const int64_t middle = position.bytes - (2 * edge);
    const int64_t skipped = scrutiny == Scrutiny::kEnds && middle > 0 && stream->Skip(middle) ? middle : 0;
    Feed(position.bytes - edge - skipped);
    if (found.bytes + skipped < position.bytes) return Match::kTooShort;
    const bool same =
        found.tail_checksum == position.tail_checksum && (skipped > 0 || found.checksum == position.checksum);
    // Only text can be added to.
    if (!same || (!text && !position.is_start() && !stream->ended())) return Match::kDiffers;
    found = position;
    return Match::kContinues;
  }
};

// A last line with no newline was taken for a whole record. In JSON that shows; in CSV and text it was a guess.
std::shared_ptr<ByteStream> CheckLineWasWhole(Contents& contents, const Origin& origin, const SourceOptions& options) {
  const Framing framing = origin.format->framing;
  const std::string_view tail = origin.taken.tail();
  if ((framing != Framing::kCsv && framing != Framing::kTextLines) || tail.empty() || tail.ends_with('\n') ||
      tail.ends_with('\r')) {
    return contents.stream;
  }
  auto stream = std::make_shared<PeekingStream>(contents.stream);
  const std::string_view next = stream->Peek(1);
  if (next.empty() || next == "\r" || next == "\n") return stream;
  Fail(ErrorKind::kInvalid,
       "{0}, line {1}: the line had no newline when it was loaded and has grown since, so its row is cut short. "
       "Mend the row, and run `{2} --file {3} --to latest` to skip what the file now holds; or roll the table back. "
       "--follow waits for each newline",
       origin.name, origin.taken.position().lines + 1, options.reset_command, ShellWord(origin.name));
}

}  // namespace

Match MatchPosition(Storage& storage, const ListedFile& file, const FilePosition& position, Scrutiny scrutiny,
                    const FormatOptions& format) {
  return Contents(storage, file, 1, format, true).Pass(position, scrutiny);
}

bool IsStartOf(Storage& storage, const ListedFile& part, const ListedFile& whole, const FormatOptions& format) {
  Contents contents(storage, part, 1, format, true);
  contents.Feed(INT64_MAX);
  return MatchPosition(storage, whole, contents.seen.position(), Scrutiny::kEverything, format) == Match::kContinues;
}

bool StartsWithSameLines(Storage& storage, const ListedFile& file, const FilePosition& position,
                         const FormatOptions& format) {
  Contents contents(storage, file, 1, format, true);
  contents.Feed(kFingerprintBytes);
  const std::string_view head = contents.seen.tail();
  return contents.text && head.size() == kFingerprintBytes && CountLineEnds(head) > 1 &&
         contents.seen.position().head_checksum == position.head_checksum;
}

OpenFile OpenAt(Storage& storage, const ListedFile& file, const FilePosition& position, const SourceOptions& options,
                bool may_grow) {
  Contents contents(storage, file, position.sample_bytes, options.format, may_grow);
  if (contents.info.identity != file.info.identity || contents.Pass(position, Scrutiny::kEnds) != Match::kContinues) {
    Fail(ErrorKind::kUnavailable, "{} was replaced while the command ran; run it again", file.info.location);
  }
  InputFormat format = contents.text ? contents.text->DetectFormat() : InputFormat{.framing = Framing::kRows};
  if (options.format.folder_columns) AddFolderColumns(file.location, format);
  if (!contents.text) contents.Feed(contents.info.size);

  auto origin = std::make_shared<Origin>(Origin{.name = file.info.location,
                                                .format = std::make_shared<InputFormat>(std::move(format)),
                                                .file = contents.info,
                                                .taken = contents.seen,
                                                .has_records = !position.is_start()});
  FilePosition& start = origin->taken.position();
  start.location = file.location;
  start.identity = contents.info.identity;
  if (contents.row_format == FormatKind::kBinary) return {.origin = origin, .reader = ReadFileAsRow(storage, origin)};
  if (!contents.text) return {.origin = origin, .reader = ReadRowChunks(storage, origin)};
  start.sample_bytes = contents.text->sample_bytes();
  return {
      .origin = origin,
      .reader = ReadTextChunks(CheckLineWasWhole(contents, *origin, options), origin, options.chunk_bytes, may_grow)};
}

FilePosition PositionAtEnd(Storage& storage, const ListedFile& file, const FormatOptions& format) {
  const OpenFile open = OpenAt(storage, file, {}, {.format = format}, false);
  PositionBook positions;
  while (!open.reader->ended()) {
    if (std::optional<Chunk> chunk = open.reader->Next()) {
      const int64_t lines = chunk->rows ? static_cast<int64_t>(chunk->size()) : CountLineEnds(chunk->text);
      chunk->Take(chunk->size(), lines, true, positions);
    }
  }
  return open.origin->taken.position();
}

}  // namespace calve
